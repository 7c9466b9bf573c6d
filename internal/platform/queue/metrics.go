package queue

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

const depthTimeout = 3 * time.Second

// metrics times this replica's jobs, and counts those of all replicas when it is scraped.
type metrics struct {
	queue   *Queue
	seconds *prometheus.HistogramVec
	depth   *prometheus.Desc
}

func newMetrics(q *Queue) *metrics {
	return &metrics{
		queue: q,
		seconds: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "signalbox_job_seconds",
			Help:    "Time of one try at a job, by kind and outcome: done, snoozed, retried or failed.",
			Buckets: []float64{.01, .05, .25, 1, 5, 15, 60, 300},
		}, []string{"kind", "outcome"}),
		depth: prometheus.NewDesc("signalbox_queue_depth",
			"Unfinished jobs of all replicas, by kind and state: ready, running or later.", []string{"kind", "state"}, nil),
	}
}

func (m *metrics) Describe(to chan<- *prometheus.Desc) {
	m.seconds.Describe(to)
	to <- m.depth
}

func (m *metrics) Collect(to chan<- prometheus.Metric) {
	m.seconds.Collect(to)
	ctx, cancel := context.WithTimeout(context.Background(), depthTimeout)
	defer cancel()
	depths, err := m.queue.Depths(ctx)
	if err != nil {
		// No sample is better than a zero, which would read as an empty queue.
		m.queue.options.Logger.WarnContext(ctx, "could not count the waiting jobs", "error", err)
		return
	}
	byKind := map[string]Depth{}
	for kind := range m.queue.handlers {
		byKind[kind] = Depth{}
	}
	for _, depth := range depths {
		byKind[depth.Kind] = depth
	}
	for kind, depth := range byKind {
		for state, count := range map[string]int{"ready": depth.Ready, "running": depth.Running, "later": depth.Later} {
			to <- prometheus.MustNewConstMetric(m.depth, prometheus.GaugeValue, float64(count), kind, state)
		}
	}
}
