package tracks

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// ErrDrifted means that the registry no longer gives the plan that was approved.
var ErrDrifted = errors.New("the plan has drifted")

// Confirm compares an approved plan with one just derived from the live registry, and
// returns what to apply. A difference in latest is no drift, since releases move it at any
// time without approval: latest is then left alone, so that nothing unapproved is applied.
func Confirm(approved, live Plan) (Plan, error) {
	if !approved.Rules.Equal(live.Rules) {
		return Plan{}, fmt.Errorf("%w: the tracks or their ages have changed; nothing was moved, so plan again", ErrDrifted)
	}
	var differences []string
	confirmed := live
	for _, track := range live.Rules.Names() {
		was, now := approved.intent(track), live.intent(track)
		if was == now {
			continue
		}
		if track != Latest {
			differences = append(differences, fmt.Sprintf("approved %q, now %q", was, now))
			continue
		}
		confirmed = confirmed.Without(Latest)
		if len(confirmed.Writes()) < len(live.Writes()) {
			confirmed.warnf("%s is left alone: %q is not in the plan", Latest, now)
		}
	}
	if len(differences) > 0 {
		return Plan{}, fmt.Errorf("%w: %s; nothing was moved, so plan again", ErrDrifted, strings.Join(differences, "; "))
	}
	return confirmed, nil
}

// Without returns the plan less whatever it writes to one track.
func (p Plan) Without(track string) Plan {
	moves := func(m Move) bool { return m.Track == track }
	p.Reconciles = slices.DeleteFunc(slices.Clone(p.Reconciles), moves)
	p.Moves = slices.DeleteFunc(slices.Clone(p.Moves), moves)
	p.Warnings = slices.Clone(p.Warnings)
	return p
}

// intent is the line that a person reads about a track, and so what they approve.
func (p Plan) intent(track string) string {
	for _, move := range p.Writes() {
		if move.Track == track {
			return move.String()
		}
	}
	if slices.Contains(p.Held, track) {
		return heldLine(track)
	}
	return track + " stays"
}
