package fair

import "sync"

// Together calls work for each of some workers, and returns when all calls have. The first is made on the calling
// goroutine. The others are made as the job gets cores for them, and not at all once the first has returned,
// so the workers must draw on one supply of pieces.
func (j *Job) Together(workers int, work func(worker int)) {
	if workers <= 1 {
		work(0)
		return
	}
	var helpers sync.WaitGroup
	needless := make(chan struct{})
	for worker := 1; worker < workers; worker++ {
		helpers.Go(func() {
			if !j.Join(needless) {
				return
			}
			defer j.Leave()
			select {
			case <-needless:
			default:
				work(worker)
			}
		})
	}
	work(0)
	close(needless)
	j.Leave()
	helpers.Wait()
	j.Pace()
}
