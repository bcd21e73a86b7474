package metadata

import "time"

// clockTolerance is how far a server's clock may be from the database's, and still be believed.
const clockTolerance = time.Second

// clockReading is what the database's clock said at some moment between two of the process's monotonic clock.
//
// The catalog's time decides when rows, removed files and idempotency keys expire, and never goes back. So one
// server with a wrong clock must not set it.
type clockReading struct {
	said            time.Time
	asked, answered time.Time
}

// correct returns the process's present time if the reading bears it out, and otherwise the database's.
func (r *clockReading) correct(now time.Time) time.Time {
	earliest, latest := r.said.Add(time.Since(r.answered)), r.said.Add(time.Since(r.asked))
	if now.Before(earliest.Add(-clockTolerance)) || now.After(latest.Add(clockTolerance)) {
		return earliest
	}
	return now
}

func (w *watch) now() time.Time { return w.clock.Load().correct(time.Now()) }
