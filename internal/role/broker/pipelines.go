package broker

import (
	"context"
	"errors"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/join"
	"github.com/ogham-db/ogham/sql"
)

// parseExpanding is parse, which first puts in place of a RUN PIPELINE the REPLACE that it stands for.
func (b *Broker) parseExpanding(ctx context.Context, request *Request) (*sql.Statement, Options, error) {
	parsed, options, err := b.parse(*request)
	if err != nil {
		return nil, options, err
	}
	if _, runs := parsed.Command.(*sql.RunPipeline); !runs {
		return parsed, options, nil
	}
	text, err := join.AsReplace(b.config.Catalog.Current(ctx), request.Caller, parsed, options.nowMillis)
	if err != nil {
		return nil, options, err
	}
	request.SQL, request.expanded = text, true
	return b.parse(*request)
}

// placed takes from an error a place that is not in the caller's own text.
func (r Request) placed(err error) error {
	if at, is := errors.AsType[*errs.Error](err); is && r.expanded && at.Position != (errs.Position{}) {
		return errs.New(at.Kind, "%v", at.Unwrap())
	}
	return err
}
