package broker

import (
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

func (s *Statement) planCommand(request Request) (err error) {
	switch {
	case request.AsTask:
		return errs.Invalid("this statement does not run as a task; send it to /druid/v2/sql")
	case s.parsed.Params > 0:
		return errs.Invalid("this statement takes no parameters")
	}
	if s.command, err = s.broker.config.Commands.Plan(request.Caller, s.parsed.Command); err == nil {
		s.Columns = s.command.Columns
	}
	return err
}

func (s *Statement) runCommand(emit Emit) error {
	rows, err := s.command.Run(s.ctx)
	if err != nil || len(rows) == 0 {
		return err
	}
	columns := make([]types.Type, len(s.Columns))
	for i, column := range s.Columns {
		columns[i] = column.Type
	}
	batch := vector.NewBatchBuilder(columns)
	for _, row := range rows {
		batch.AppendRow(row...)
	}
	s.rows.Add(int64(len(rows)))
	return emit(new(vector.Arena), batch.Batch())
}
