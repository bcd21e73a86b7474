package server

import (
	"bytes"
	"fmt"
	"mime/multipart"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ogham-db/ogham/metadata"
)

// task makes a spec for the table t. Granularity and ioConfig are extra fields for those objects.
func task(data, granularity, ioConfig string) string {
	return fmt.Sprintf(`{"type":"index_parallel","spec":{
		"dataSchema":{"dataSource":"t","timestampSpec":{"column":"timestamp"},"dimensionsSpec":{"dimensions":["k"]},
			"granularitySpec":{"rollup":false %s}},
		"ioConfig":{"type":"index_parallel","inputSource":{"type":"inline","data":%q},"inputFormat":{"type":"json"} %s}}}`,
		granularity, data, ioConfig)
}

func (h harness) submit(spec string) string {
	h.Helper()
	return "/druid/indexer/v1/task/" + url.PathEscape(h.ok("POST /druid/indexer/v1/task", spec).at("task").(string))
}

func (h harness) finish(path, state string) reply {
	h.Helper()
	h.eventually(func() any { return h.ok("GET "+path+"/status", "").at("status.runnerStatusCode") }, "NONE")
	status := h.ok("GET "+path+"/status", "")
	if status.at("status.status") != state {
		h.Fatalf("got %v, want %s", status.body, state)
	}
	return status
}

func (h harness) segmentFiles() int {
	files, _ := filepath.Glob(filepath.Join(h.config.DataDir, "segments", "*", "*", "*"))
	return len(files)
}

func TestOverwrites(t *testing.T) {
	h := start(t, Config{})
	const twoDays = `,"intervals":["2024-01-03/2024-01-05"]`
	for _, step := range []struct {
		push, rows, granularity, ioConfig, want string
		removed                                 float64
	}{
		{rows: "1:a 2:b 2:c 3:d 4:e", granularity: `,"segmentGranularity":"month"`, want: "a b c d e"},
		{rows: "2:f", want: "a d e f", removed: 2},
		{rows: "2:g", ioConfig: `,"appendToExisting":true`, want: "a d e f g"},
		{rows: "3:h 1:ignored", granularity: twoDays, want: "a e f g h", removed: 1},
		{rows: "3:i", granularity: twoDays, ioConfig: `,"dropExisting":true`, want: "a f g i", removed: 2},
		{push: "1:j 5:k", rows: "1:l", want: "f g i k l", removed: 2},
	} {
		if step.push != "" {
			h.ok("POST /api/v1/tables/t/events", events(step.push))
		}
		status := h.finish(h.submit(task(events(step.rows), step.granularity, step.ioConfig)), "SUCCESS")
		h.want(h.values("t", "k"), words(step.want))
		h.want(status.at("status.rowsRemoved"), step.removed)
	}
	h.want(h.restart().values("t", "k"), words("f g i k l"))
}

func TestTasksOfATableRunInOrder(t *testing.T) {
	h := start(t, Config{})
	var last string
	for _, rows := range []string{"1:a", "1:b", "1:c", "1:d"} {
		last = h.submit(task(events(rows), "", ""))
	}
	h.finish(last, "SUCCESS")
	h.want(h.values("t", "k"), words("d"))
	h.eventually(func() any { return h.ok("GET /druid/coordinator/v1/datasources/t/loadstatus", "").at("t") }, "100")
}

func TestTaskRejects(t *testing.T) {
	h := start(t, Config{})
	path := h.submit(task(events("1:a")+"not json\n", "", ""))
	h.want(h.finish(path, "SUCCESS").at("status.rowStats.unparseable"), 1.0)
	h.wantText(h.ok("GET "+path+"/log", "").body, "1 unreadable")
	h.want(h.rejects("t", "bytes"), []string{"not json"})

	h.wantText(h.finish(h.submit(task("nor this", "", "")), "FAILED").at("status.errorMsg"), "no row could be read")
	h.want(h.values("t", "k"), words("a"))
	h.want(h.rejects("t", "bytes"), []string{"nor this", "not json"})
}

func TestRestartRunsUnfinishedTasks(t *testing.T) {
	h := start(t, Config{})
	ctx := t.Context()
	epoch, err := h.catalog.Lead(ctx, "overlord")
	h.want(err, nil)
	for _, id := range words("running waiting") {
		record := metadata.Task{Tenant: metadata.DefaultTenant, ID: id, Type: "index_parallel", Table: "t"}
		h.want(h.catalog.AddTask(ctx, epoch, record, []byte(task(events("1:"+id), "", `,"appendToExisting":true`))), nil)
	}
	h.want(h.catalog.StartTask(ctx, epoch, metadata.DefaultTenant, "running", "gone:1"), nil)

	h = h.restart()
	h.finish("/druid/indexer/v1/task/running", "SUCCESS")
	h.finish("/druid/indexer/v1/task/waiting", "SUCCESS")
	h.want(h.values("t", "k"), words("running waiting"))
}

// upload returns a multipart body and its content type, for names and contents in pairs.
func upload(files ...string) (body, contentType string) {
	var buffer bytes.Buffer
	parts := multipart.NewWriter(&buffer)
	for file := range slices.Chunk(files, 2) {
		part, _ := parts.CreateFormFile("file", file[0])
		_, _ = part.Write([]byte(file[1]))
	}
	parts.Close()
	return buffer.String(), parts.FormDataContentType()
}

func TestLoad(t *testing.T) {
	h := start(t, Config{})
	const load = "POST /api/v1/tables/t/load"
	body, kind := upload("a.csv", "timestamp,k\n2024-01-01,a\n", "logs/b.json", events("2:b")+"{oops\n"+events("3:c"))

	refused := h.call(load, body, "Content-Type", kind)
	h.want(refused.status, 400)
	h.wantText(refused.at("errorMessage"), "logs/b.json, line 2")
	for _, cut := range []int{strings.Index(body, "{oops"), strings.LastIndex(body[:strings.Index(body, "logs/b")], "Content-Disposition")} {
		h.want(h.call(load+"?skipBadRows=true", body[:cut], "Content-Type", kind).status, 400)
	}
	h.wantText(h.call(load+"?timeColum=k", body, "Content-Type", kind).at("errorMessage"), "timeColumn")
	h.want(h.values("t", "k"), []string(nil))
	h.want(h.segmentFiles(), 0)

	loaded := h.ok(load+"?skipBadRows=true&timeColumn=timestamp", body, "Content-Type", kind)
	h.want(fmt.Sprint(loaded.body), "map[columns:[map[name:__time type:timestamp] map[name:k type:string]] loaded:3 rejected:1]")
	h.want(h.values("t", "k"), words("a b c"))
	h.want(h.rejects("t", "bytes"), []string{"{oops"})
}
