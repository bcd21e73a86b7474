package spec

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
)

const plainTask = `{"type":"index_parallel","spec":{
	"dataSchema":{"dataSource":"x","timestampSpec":{},"dimensionsSpec":{"dimensions":["a"]},"granularitySpec":{"queryGranularity":null}},
	"ioConfig":{"inputSource":{"type":"inline","data":"{}"},"inputFormat":{"type":"json"}},"tuningConfig":{}}}`

func TestDefaults(t *testing.T) {
	task, err := ParseTask([]byte(plainTask))
	if err != nil {
		t.Fatal(err)
	}
	s := task.Schema
	if s.Rollup || s.Timestamp.Columns[0] != "timestamp" || !s.SegmentGranularity.Equal(chrono.ByDay) || !s.QueryGranularity.IsNone() ||
		s.Discovery != DiscoverNothing || s.Dimensions[0].BitmapIndex || task.Append || task.Tuning.MaxRejects != NoLimit {
		t.Errorf("got %+v", task)
	}
}

func TestLenientTask(t *testing.T) {
	task, err := ParseTask([]byte(strings.NewReplacer(
		`"tuningConfig":{}`, `"tuningConfig":{"maxParseExceptions":"7","forceGuaranteedRollup":null,"partitionsSpec":{"type":"range","partitionDimensions":["a"],"targetRowsPerSegment":3e3}}`,
		`"dimensions":["a"]}`, `"forceSegmentSortByTime":"false","dimensions":["a",{"type":"long","name":"__time"}]},"metricsSpec":[{}]`,
		`"ioConfig":{`, `"ioConfig":{"appendToExisting":"true",`,
	).Replace(plainTask)))
	if err != nil {
		t.Fatal(err)
	}
	want := Tuning{MaxRowsPerSegment: 3000, MaxRejects: 7, PerfectRollup: true, Partitioning: Partitioning{Columns: []string{"a"}}}
	if !reflect.DeepEqual(task.Tuning, want) || !task.Append || !task.Schema.Rollup || fmt.Sprint(task.Schema.SortBy) != "[a __time]" || len(task.Schema.Dimensions) != 1 {
		t.Errorf("got %+v", task)
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		old, changed string
		kind         errs.Kind
		message      string
	}{
		{`"index_parallel"`, `"index_hadoop"`, errs.Unsupported, "[index_hadoop]"},
		{`"inline"`, `"hdfs"`, errs.Unsupported, "[hdfs]"},
		{`"json"`, `"orc"`, errs.Unsupported, "[orc]"},
		{`"timestampSpec":{}`, `"parser":{}`, errs.Unsupported, "parser"},
		{`["a"]`, `[{"type":"spatial","name":"a"}]`, errs.Unsupported, "[spatial]"},
		{`"json"`, `"csv"`, errs.BadRequest, "needs columns"},
		{`"x"`, `"../x"`, errs.BadRequest, "table name"},
		{`["a"]`, `["a","a"]`, errs.BadRequest, "listed twice"},
		{`["a"]`, `"a"`, errs.BadRequest, "must be a list"},
		{`null`, `"fortnight"`, errs.BadRequest, "fortnight"},
		{`"tuningConfig":{}`, `"tuningConfig":{"maxRowsPerSegment":"many"}`, errs.BadRequest, "must be a whole number"},
		{`"tuningConfig":{}`, `tuning`, errs.BadRequest, "on line 3"},
	} {
		_, err := ParseTask([]byte(strings.Replace(plainTask, c.old, c.changed, 1)))
		if err == nil || errs.KindOf(err) != c.kind || !strings.Contains(err.Error(), c.message) {
			t.Errorf("with %s: got %v", c.changed, err)
		}
	}
}

func TestSupervisor(t *testing.T) {
	const text = `{"type":"kafka","dataSchema":{"dataSource":"x","timestampSpec":{}},"ioConfig":{"topic":"t","inputFormat":{"type":"json"},
		"replicas":"2","lateMessageRejectionPeriod":"PT1H","taskDuration":null,"consumerProperties":{"bootstrap.servers":"b:1","max.poll.records":5}}}`
	s, err := ParseSupervisor([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	if s.ID != "x" || !s.UseEarliestOffset || s.Replicas != 2 || s.TaskCount != 1 || s.Window.Late.Hours != 1 || s.Connection.Properties["max.poll.records"].text != "5" {
		t.Errorf("got %+v", s)
	}
	if _, err := ParseSupervisor([]byte(strings.Replace(text, `"topic"`, `"topicPattern":"t.*","topic"`, 1))); errs.KindOf(err) != errs.BadRequest {
		t.Errorf("a topic and a topicPattern gave %v", err)
	}
}
