package fair

import (
	"context"
	"io"
	"sync/atomic"
	"testing"
	"time"
)

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func TestFastReadersKeepToTheirShare(t *testing.T) {
	simulate(t, 2, func(m *machine) {
		a, total := m.account(1), new(atomic.Int64)
		for range 8 {
			m.workers.Go(func() {
				_, j := a.BeginWork(m.ctx)
				defer j.End()
				_, _ = io.Copy(io.Discard, j.Reader(readerFunc(func(p []byte) (int, error) {
					m.compute(quantum / 2)
					total.Add(int64(quantum / 2))
					return len(p), m.ctx.Err()
				})))
			})
		}
		m.wantCores([]*atomic.Int64{total, m.flood(8, quantum, queries(m.account(1), 0))}, 1, 1)
	})
}

func TestSlowReadersAreNotChargedForWaiting(t *testing.T) {
	for burstBytes, most := range map[int]time.Duration{1500: 0, 1 << 20: 10 * quantum} {
		simulate(t, 2, func(m *machine) {
			a := m.account(1)
			ctx, stop := context.WithTimeout(m.ctx, time.Second)
			defer stop()
			_, j := a.BeginWork(ctx)
			_, _ = io.Copy(io.Discard, j.Reader(readerFunc(func(p []byte) (int, error) {
				time.Sleep(100 * time.Millisecond)
				return min(len(p), burstBytes), ctx.Err()
			})))
			j.End()
			if used := a.TakeUsed(); used > most {
				m.Errorf("bursts of %d bytes were charged %v", burstBytes, used)
			}
		})
	}
}
