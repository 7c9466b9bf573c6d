package resource

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"
)

// HoldKind says what placed a hold, and so what lifts it.
type HoldKind string

// The kinds of hold.
const (
	// HoldFreeze was placed by hand, and stops every release.
	HoldFreeze HoldKind = "freeze"
	// HoldWindow stops every release, and ends only with its time or with a change to the spec.
	HoldWindow HoldKind = "window"
	// HoldPause follows a rollback, and stops automatic releases.
	HoldPause HoldKind = "pause"
)

// ProjectHold is a hold that is in force.
type ProjectHold struct {
	*Hold
	Kind HoldKind
	// Project is the one that it was placed on.
	Project Ref
}

// HoldsAt lists the project's own holds that are in force at a time, freezes first.
func (p *Project) HoldsAt(now time.Time) (holds []ProjectHold) {
	add := func(kind HoldKind, hold *Hold) {
		if hold != nil && (hold.Until.IsZero() || now.Before(hold.Until)) {
			holds = append(holds, ProjectHold{Hold: hold, Kind: kind, Project: RefOf(p)})
		}
	}
	add(HoldFreeze, p.Status.Freeze)
	for _, window := range p.Spec.FreezeWindows {
		start, end, err := window.around(now.In(p.Spec.Location()))
		if err == nil && !now.Before(start) {
			add(HoldWindow, &Hold{By: "a freeze window", Reason: window.Reason, Since: start.UTC(), Until: end.UTC()})
		}
	}
	add(HoldPause, p.Status.Pause)
	return holds
}

// FrozenAt returns the project's own freeze, by hand or by calendar, that holds at a time, or nil.
func (p *Project) FrozenAt(now time.Time) *Hold {
	if holds := p.HoldsAt(now); len(holds) > 0 && holds[0].Kind != HoldPause {
		return holds[0].Hold
	}
	return nil
}

// HoldsVersion changes whenever the freeze or the pause in force does. An action that carries it is
// refused if its user has not seen the present holds.
func (p *Project) HoldsVersion(now time.Time) string {
	hash := sha256.New()
	for _, hold := range p.HoldsAt(now) {
		if hold.Kind != HoldWindow {
			_, _ = fmt.Fprintln(hash, hold.Kind, hold.Since.UnixNano(), hold.Until.UnixNano(), hold.By, hold.Reason)
		}
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}
