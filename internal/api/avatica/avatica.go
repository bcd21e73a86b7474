// Package avatica serves JDBC clients, through the JSON form of Apache Calcite's Avatica protocol.
//
// The server keeps only connections and their unfinished results, both bounded and dropped when idle. A statement
// is just a number: the driver sends a prepared one's text with each execution, so it outlives a restart.
// A result that was lost is an error, never run again, since the table may have changed in between.
package avatica

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"
	"net/http"
	"sync"
	"sync/atomic"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/identity"
	"github.com/ogham-db/ogham/internal/role/broker"
	"github.com/ogham-db/ogham/metadata"
)

// API holds what the handlers need. It must be closed.
type API struct {
	broker        *broker.Broker
	connections   connections
	lastStatement atomic.Uint32
	running       sync.WaitGroup // the goroutines of cursors
}

// New returns the JDBC endpoint of a broker.
func New(b *broker.Broker) *API {
	a := &API{broker: b, connections: connections{open: map[connectionKey]*connection{}}}
	a.lastStatement.Store(rand.Uint32()) // so that numbers from before a restart are not given out again
	return a
}

// Routes lists the endpoints.
func (a *API) Routes() []api.Route {
	return []api.Route{
		{Pattern: "POST /druid/v2/sql/avatica", Access: access.Read, Handle: a.serve, Sticky: true, SignsIn: true, Refuse: refuse},
		{Pattern: "POST /druid/v2/sql/avatica-protobuf", Access: access.Anyone, On: api.Here, Handle: refuseProtobuf},
	}
}

// Close stops the queries whose results were not read to the end. No request may be under way.
func (a *API) Close() error {
	a.connections.closeAll()
	a.running.Wait()
	return nil
}

// request has the fields of every call. Request names the call.
type request struct {
	Request      string
	ConnectionID string
	StatementID  int32
	Info         map[string]any
	ConnProps    map[string]any

	SQL             string
	StatementHandle struct {
		ConnectionID string
		ID           int32
		Signature    struct{ SQL string }
	}
	ParameterValues           json.RawMessage // its shape depends on the call
	MaxRowCount, MaxRowsTotal *int64
	Offset                    int64
	FetchMaxRowCount          int

	Catalog, SchemaPattern, TableNamePattern, ColumnNamePattern *string
	TypeList                                                    []string

	key    connectionKey
	caller broker.Caller
	tenant metadata.Tenant
	cell   metadata.Cell
	body   []byte // as it came
}

// object is a reply, or a part of one. The driver refuses keys that it does not know.
type object = map[string]any

func (a *API) serve(w http.ResponseWriter, r *api.Request) error {
	var reply object
	call, err := a.readCall(w, r)
	if errors.Is(err, api.ErrNoCredentials) { // a driver that uses Basic authentication waits to be asked
		api.WriteError(w, err)
		return nil
	}
	if err == nil {
		var elsewhere bool
		if elsewhere, err = a.passOn(w, r, call); elsewhere {
			return err
		}
	}
	if err == nil {
		reply, err = a.answer(r.Context(), call)
	}
	if err != nil {
		refuse(w, err)
		return nil
	}
	return api.WriteJSON(w, http.StatusOK, reply)
}

// refuse always sends 500: the driver reads the body of no other failure, and retries a 503 at once and for ever.
func refuse(w http.ResponseWriter, err error) {
	_ = api.WriteJSON(w, http.StatusInternalServerError, errorReply(err)) // fails only if the client has gone
}

func (a *API) answer(ctx context.Context, call *request) (object, error) {
	key, done := call.key, object{"response": call.Request}
	switch call.Request {
	case "openConnection":
		return done, a.connections.add(key, call.Info, call.tenant, call.cell)
	case "closeConnection":
		a.connections.close(key)
		return done, nil
	case "closeStatement":
		a.connections.closeCursor(key, call.StatementID)
		return done, nil
	}
	c, err := a.connections.use(key)
	if err != nil {
		return nil, err
	}
	switch call.Request {
	case "commit", "rollback": // nothing was written
	case "connectionSync":
		done["connProps"] = a.connections.sync(c, call.ConnProps)
	case "databaseProperties":
		done["map"] = object{}
	case "createStatement":
		done["connectionId"], done["statementId"] = call.ConnectionID, a.newStatement()
	case "prepare":
		return a.prepare(ctx, c, call)
	case "execute", "prepareAndExecute":
		return a.execute(ctx, c, call)
	case "fetch":
		done["frame"], err = a.fetch(ctx, c, call.StatementID, call.Offset, call.FetchMaxRowCount)
	case "syncResults":
		err = errLostResult
	case "getCatalogs", "getSchemas", "getTables", "getTableTypes", "getColumns", "getTypeInfo":
		query := metadataQuery(call)
		query.Caller = call.caller
		return a.run(ctx, c, a.newStatement(), query, true)
	default:
		err = errs.New(errs.Unsupported, "the Avatica request [%.80s] is not supported", call.Request)
	}
	return done, err
}

func (a *API) newStatement() int32 { return int32(a.lastStatement.Add(1) % math.MaxInt32) }

var sqlStates = map[errs.Kind]string{
	errs.BadRequest: "42000", errs.NotFound: "42000", errs.Unsupported: "0A000", errs.ResourceLimit: "54000",
	errs.Overloaded: "53000", errs.Timeout: "HYT00", errs.Canceled: "HY008", errs.Forbidden: "42501",
}

func errorReply(err error) object {
	const unknownCode, reconnectCode = -1, 1
	code, state := unknownCode, "HY000"
	if errors.Is(err, errNoConnection) {
		code, state = reconnectCode, "08003"
	} else if errors.Is(err, identity.ErrCredentials) {
		state = "28000"
	} else if known, ok := sqlStates[errs.KindOf(err)]; ok {
		state = known
	}
	return object{"response": "error", "errorMessage": err.Error(), "errorCode": code, "sqlState": state, "severity": "ERROR", "exceptions": []string{}}
}

// refuseProtobuf answers in protobuf, because the driver shows no other message.
func refuseProtobuf(w http.ResponseWriter, _ *api.Request) error {
	field := func(number protowire.Number, value string) string {
		return string(protowire.AppendString(protowire.AppendTag(nil, number, protowire.BytesType), value))
	}
	const nameField, wrappedField, messageField = 1, 2, 2
	refusal := field(messageField, "avatica-protobuf is not supported; use /druid/v2/sql/avatica/ with serialization=json")
	w.Header().Set("Content-Type", "application/octet-stream")
	w.WriteHeader(http.StatusInternalServerError)
	_, err := w.Write([]byte(field(nameField, "org.apache.calcite.avatica.proto.Responses$ErrorResponse") + field(wrappedField, refusal)))
	return err
}
