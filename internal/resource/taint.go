package resource

import (
	"fmt"
	"strings"
)

// The reasons of Promoted that only a taint ends with.
const (
	PromotionTainted = "Tainted"
	// PromotionSpared means that the bad release has the very image of the good one.
	PromotionSpared = "ImageSpared"
)

// Taint asks for an image to be kept from the tracks. The server asks when a release is rolled back or rejected.
type Taint struct {
	Image Image `json:"image"`
	// Spare is the image of the release that stays. If the two turn out to be one, nothing is tainted.
	Spare Image `json:"spare,omitzero"`
	// Cause is the Rollback or the Release whose status says how it went.
	Cause Ref `json:"cause"`
}

// TaintReport says how the taint of one image went in one TrackSet.
type TaintReport struct {
	// Namespace is that of the TrackSet and of the Promotion that writes the taint. Both are empty
	// for a TrackSet that the release has no right to.
	Namespace string `json:"namespace"`
	TrackSet  string `json:"trackSet"`
	Promotion string `json:"promotion,omitempty"`
	Image     string `json:"image"`
	// Tainted is Unknown until the Promotion ends, and Message says more.
	Tainted ConditionStatus `json:"tainted"`
	Message string          `json:"message,omitempty"`
	// Tracks were on the image then. A taint moves none of them.
	Tracks []string `json:"tracks,omitempty"`
}

// IsAboutSame reports whether another report is of the same image in the same TrackSet.
func (r TaintReport) IsAboutSame(other TaintReport) bool {
	return r.Namespace == other.Namespace && r.TrackSet == other.TrackSet && r.Image == other.Image
}

// String says how it went, and what is left to do.
func (r TaintReport) String() string {
	where := r.Image
	if r.TrackSet != "" {
		where = fmt.Sprintf("TrackSet %s/%s: %s", r.Namespace, r.TrackSet, r.Image)
	}
	switch r.Tainted {
	case False:
		return where + " was not tainted: " + r.Message
	case Unknown:
		return strings.TrimSuffix(where+" is not tainted yet: "+r.Message, ": ")
	}
	return where + " is tainted; " + TracksOnTaint(r.Tracks)
}

// TracksOnTaint says which tracks are on a tainted image.
func TracksOnTaint(tracks []string) string {
	if len(tracks) == 0 {
		return "no track is on it"
	}
	return "still on it: " + strings.Join(tracks, ", ") + "; hold each on a good release"
}
