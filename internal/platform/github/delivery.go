package github

import (
	"context"
	"fmt"
	"net/http"
	"time"
)

// Delivery is one try of GitHub's to send us an event. Tries of one event share a GUID.
type Delivery struct {
	ID          int64     `json:"id"`
	GUID        string    `json:"guid"`
	DeliveredAt time.Time `json:"delivered_at"`
	// StatusCode is our answer, or 0 if there was none.
	StatusCode int    `json:"status_code"`
	Event      string `json:"event"`
}

// Accepted reports whether we acknowledged the delivery.
func (d Delivery) Accepted() bool { return d.StatusCode >= 200 && d.StatusCode < 300 }

// Deliveries lists tries since a time, newest first and no more than about most.
// It asks for all of them, because GitHub's filter for failures leaves out timeouts.
func (a *App) Deliveries(ctx context.Context, since time.Time, most int) ([]Delivery, error) {
	var all []Delivery
	err := a.asApp(func(c client) error {
		return eachPage(ctx, c, "app/hook/deliveries", func(page []Delivery) bool {
			for _, delivery := range page {
				if delivery.DeliveredAt.Before(since) {
					return false
				}
				all = append(all, delivery)
			}
			return len(all) < most
		})
	})
	if err != nil {
		return nil, fmt.Errorf("list webhook deliveries: %w", err)
	}
	return all, nil
}

// Redeliver asks GitHub to send a delivery again.
func (a *App) Redeliver(ctx context.Context, id int64) error {
	err := a.asApp(func(c client) error {
		_, err := c.call(repeatable(ctx), http.MethodPost, fmt.Sprintf("app/hook/deliveries/%d/attempts", id), nil, nil)
		return err
	})
	if err != nil {
		return fmt.Errorf("redeliver webhook %d: %w", id, err)
	}
	return nil
}
