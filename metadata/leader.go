package metadata

import (
	"context"

	"github.com/ogham-db/ogham/internal/errs"
)

// Epoch is one term of a role's leader. Writes that take it fail with errs.Conflict once another has begun.
type Epoch struct {
	role   string
	number int64
}

// Lead begins a new epoch for a role.
func (c *Catalog) Lead(ctx context.Context, role string) (Epoch, error) {
	epoch := Epoch{role: role}
	err := c.write(ctx, func(w *writing) error {
		w.row(`INSERT INTO leaders VALUES ($1, 1) ON CONFLICT (role) DO UPDATE SET epoch = leaders.epoch + 1 RETURNING epoch`,
			[]any{role}, &epoch.number)
		return nil
	})
	return epoch, err
}

// CheckEpoch fails with errs.Conflict if a later epoch has begun.
func (c *Catalog) CheckEpoch(ctx context.Context, epoch Epoch) error {
	return c.read(ctx).checkEpoch(epoch)
}

func (s *statements) checkEpoch(epoch Epoch) error {
	var current int64
	found := s.row(`SELECT epoch FROM leaders WHERE role = $1`, []any{epoch.role}, &current)
	if s.err == nil && (!found || current != epoch.number) {
		return errs.New(errs.Conflict, "this %s no longer leads", epoch.role)
	}
	return s.err
}

func (c *Catalog) writeAsLeader(ctx context.Context, epoch Epoch, change func(*writing) error) error {
	return c.write(ctx, func(w *writing) error {
		if err := w.checkEpoch(epoch); err != nil {
			return err
		}
		return change(w)
	})
}
