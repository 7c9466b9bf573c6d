package images

import (
	"fmt"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/text/phrase"
)

// Review is what has been found of an environment's pulls.
type Review struct {
	Faults []Fault
	// Gaps are the pulls that were not looked up.
	Gaps []Gap
	// Grounds are the replies that the faults rest on.
	Grounds []admission.Reply
}

// Fault is a finding about one of a batch's objects.
type Fault struct {
	Object int
	finding.Finding
}

// Gap is an image of which its registry has said nothing.
type Gap struct {
	Image string
	admission.Reply
}

// inquiry is one pull on its way from its name to its platforms.
type inquiry struct {
	admission.Pull
	next admission.Question
	// found is the first reply, by the name as it is written.
	found admission.Reply
}

// Examine looks all pulls up at once, and reads more of those whose pods choose a platform.
func Examine(pulls []admission.Pull, ask Ask) Review {
	var review Review
	var open []inquiry
	for _, pull := range pulls {
		switch question, err := questionFor(pull.Image); {
		case pull.Image == injected:
		case isPlaceholder(pull.Image):
			const format = "not evaluated: image %q holds a placeholder, which something must replace before its pods start"
			review.add(pull, finding.Undecided, "name", fmt.Sprintf(format, pull.Image))
		case err != nil:
			review.add(pull, finding.Deny, "name", misnamed(pull.Image, err))
		default:
			open = append(open, inquiry{Pull: pull, next: question})
		}
	}
	for len(open) > 0 {
		questions := make([]admission.Question, len(open))
		for i, each := range open {
			questions[i] = each.next
		}
		var left []inquiry
		for i, reply := range ask(questions) {
			if review.advance(&open[i], reply) {
				left = append(left, open[i])
			}
		}
		open = left
	}
	return review
}

func misnamed(image string, err error) string {
	fix := "write [host/]name[:tag][@digest]"
	if strings.Contains(image, "e+") || strings.Contains(image, "%!s(") {
		fix = "if the tag is a number in the values, quote it there"
	}
	return fmt.Sprintf("its pods would not start: image %q is no valid name (%v); %s", image, err, fix)
}

// advance takes the reply to an inquiry's question, and reports whether it has another.
func (r *Review) advance(in *inquiry, reply admission.Reply) (goesOn bool) {
	if reply.Brief {
		in.found = reply
	}
	choosesArchitecture := slices.ContainsFunc(in.Platforms, func(p admission.Platform) bool {
		return p.Architecture != ""
	})
	switch {
	case reply.Presence == admission.Absent:
		const format = "its pods would not start: image %s does not exist; push it, or correct its %s"
		wrong := "tag"
		if reply.IsByDigest() {
			wrong = "digest"
		}
		r.add(in.Pull, finding.Deny, "missing", fmt.Sprintf(format, in.Image, wrong))
		r.Grounds = append(r.Grounds, reply)
	case reply.Presence != admission.Present:
		if reply.Why != "" {
			r.Gaps = append(r.Gaps, Gap{in.Image, reply})
		}
	case reply.Brief:
		in.next = below(reply, admission.Manifests, reply.Digest)
		return choosesArchitecture || len(in.Platforms) > 0 && isIndex(reply)
	case reply.Part == admission.Blobs:
		r.compare(in, offerOfConfig(reply.Data))
	case isIndex(reply):
		r.compare(in, offerOfIndex(reply.Data))
	default:
		in.next = below(reply, admission.Blobs, configOf(reply.Data))
		return in.next.Name != ""
	}
	return false
}

// compare only warns of a single image, which a runtime pulls whatever it says and which may be labelled wrongly.
func (r *Review) compare(in *inquiry, built offer) {
	if built.suits(in.Platforms) {
		return
	}
	const shown, format = 6, "its pods %s not start: image %s is built for %s, and they select %s; build it for that too"
	result, verb := finding.Warn, "may"
	if built.isIndex {
		result, verb, r.Grounds = finding.Deny, "would", append(r.Grounds, in.found)
	}
	offered, selected := phrase.Some(spell(built.platforms), shown), phrase.SomeJoined(spell(in.Platforms), " or ", shown)
	r.add(in.Pull, result, "platform", fmt.Sprintf(format, verb, in.Image, offered, selected))
}

func (r *Review) add(pull admission.Pull, result finding.Result, rule, message string) {
	found := finding.Finding{
		Result: result, Policy: Stage, Rule: rule, Message: message, Field: pull.Field, Operation: finding.CreatePod,
	}
	if pull.Doubtful {
		found = found.Doubted(pull.Doubt)
	}
	if found.Result == finding.Deny {
		found.Step = pull.Step
	}
	r.Faults = append(r.Faults, Fault{pull.Object, found})
}
