package collections

import (
	"context"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// RunWorkers calls run for each index below count on at most workerCount goroutines, until ctx ends or run fails.
func RunWorkers(ctx context.Context, count, workerCount int, run func(index int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	var startedCount atomic.Int64
	for range min(count, workerCount) {
		group.Go(func() error {
			for index := int(startedCount.Add(1)) - 1; index < count; index = int(startedCount.Add(1)) - 1 {
				if err := ctx.Err(); err != nil {
					return err
				} else if err := run(index); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// RunInParallel calls run for each index below count, on one goroutine per processor.
func RunInParallel(count int, run func(index int)) {
	_ = RunWorkers(context.Background(), count, runtime.GOMAXPROCS(0), func(index int) error { // nothing can fail
		run(index)
		return nil
	})
}
