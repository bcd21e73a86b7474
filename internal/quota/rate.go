package quota

import (
	"time"

	"github.com/ogham-db/ogham/internal/errs"
)

// longestWait is the most that anyone is told to wait, since a limit may be raised meanwhile.
const longestWait = time.Minute

// periods has, for each limit that is a rate, the time that it is for. One period's worth can be saved up.
var periods = map[Limit]time.Duration{
	QueriesPerSecond: time.Second, IngestEventsPerSecond: time.Second, IngestBytesPerSecond: time.Second, ScannedBytesPerHour: time.Hour,
}

// rate is a balance that fills steadily, and that can be overdrawn.
type rate struct {
	amount  float64 // in each period
	period  time.Duration
	balance float64
	at      time.Time
	untold  int64 // spent since the leader was last told
}

// fill brings the balance up to the present, and returns it.
func (r *rate) fill() float64 {
	now := time.Now()
	r.balance, r.at = min(r.balance+r.amount*float64(now.Sub(r.at))/float64(r.period), r.amount), now
	return r.balance
}

// wait returns how long it is until there is something to spend.
func (r *rate) wait() time.Duration {
	if r == nil || r.fill() >= 1 {
		return 0
	}
	return time.Duration(min((1-r.balance)/r.amount*float64(r.period)+1, float64(longestWait)))
}

func (r *rate) spend(amount int64) {
	if r != nil {
		r.balance, r.untold = r.fill()-float64(amount), r.untold+amount
	}
}

// limitTo changes the amount. What was spent stays spent, but under a lower limit it takes no longer to pay off
// than it would have, or than one period.
func (r *rate) limitTo(amount float64) {
	before := r.fill()
	r.balance += amount - r.amount
	if amount < r.amount {
		share := amount / r.amount
		r.balance, r.untold = max(r.balance, min(before*share, -amount)), int64(float64(r.untold)*share)
	}
	r.amount = amount
}

func (t *Tenant) followRates() {
	for limit, period := range periods {
		amount, limited := t.limits[limit]
		switch r := t.rates[limit]; {
		case !limited:
			delete(t.rates, limit)
		case r == nil:
			t.rates[limit] = &rate{amount: float64(amount), period: period, balance: float64(amount), at: time.Now()}
		default:
			r.limitTo(float64(amount))
		}
	}
}

// checkRate refuses whatever comes while a rate is spent.
func (t *Tenant) checkRate(limit Limit, what string) error {
	if wait := t.rates[limit].wait(); wait > 0 {
		return errs.Later(wait, t.refuse(errs.Overloaded, limit, what))
	}
	return nil
}
