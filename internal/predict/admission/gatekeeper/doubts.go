package gatekeeper

import (
	"slices"
	"strings"
)

// effect is what something that we lack could do to a constraint's violations.
type effect uint8

const (
	adds effect = 1 << iota
	cures
	either = adds | cures
)

func (e effect) negated() effect { return (e&adds)<<1 | (e&cures)>>1 }

// doubts is what a run asked for and could not have.
type doubts struct {
	effect effect
	needs  []string
}

func (d *doubts) add(could effect, what string) {
	d.effect |= could
	if !slices.Contains(d.needs, what) {
		d.needs = append(d.needs, what)
	}
}

// needs returns what the answer rests on, or nothing if it stands whatever we lack: a host that a
// known Ingress has is taken, whichever other Ingresses there are.
func (a answer) needs() string {
	upsets := adds
	if len(a.violations) > 0 {
		upsets = cures
	}
	if a.doubts.effect&upsets == 0 {
		return ""
	}
	return strings.Join(slices.Sorted(slices.Values(a.doubts.needs)), " and ")
}
