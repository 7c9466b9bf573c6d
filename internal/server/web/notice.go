package web

import (
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/resource"
)

// errOutdatedForm refuses an action that does not say what its user saw, as a form from before an upgrade.
func errOutdatedForm() error {
	return resource.Invalidf("the form does not say what you saw, so nothing was done; load its page again")
}

// workNotice says what has become of the run, rollback or promotion that the visitor has just made or cancelled.
// The address only names it: the words come from what is stored now, so they stay true and no link can supply them.
func workNotice[O resource.Object](v *visit, noun string, shown []O) signal {
	verb := v.param("done")
	if verb != resource.VerbCreate && verb != resource.VerbCancel {
		return signal{}
	}
	at := slices.IndexFunc(shown, func(object O) bool { return object.Head().Metadata.Name == v.param("of") })
	if at < 0 {
		return signal{Aspect: dark, Detail: "how that " + noun + " went is not among what this page shows you"}
	}
	notice := outcomeSignal(shown[at])
	state := map[string]string{busy: " is under way", green: " has succeeded", red: " has failed", dark: " has ended"}
	if notice.Label == "Cancelled" {
		notice.Aspect = dark
	}
	notice.Detail = strings.TrimSuffix("the "+noun+state[notice.Aspect]+": "+notice.Detail, ": ")
	return notice
}
