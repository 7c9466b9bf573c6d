package images

import (
	"sync"
	"time"
)

// clock runs only while somebody waits, so that a check's own work uses up none of its time.
type clock struct {
	expire func()

	mu      sync.Mutex
	left    time.Duration
	waiting int
	since   time.Time
	timer   *time.Timer
}

// wait runs the clock until done.
func (c *clock) wait() (done func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.waiting++; c.waiting == 1 {
		c.since, c.timer = time.Now(), time.AfterFunc(c.left, c.expire)
	}
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.waiting--; c.waiting == 0 {
			c.timer.Stop()
			c.left -= time.Since(c.since)
		}
	}
}
