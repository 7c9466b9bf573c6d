package predict

import (
	"errors"
	"sync"

	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
)

// secrets knows which Secrets each environment of a check has met, on either side of the change.
type secrets struct {
	report.Exit
	// byKey has the environments of both sides, and children those that each one's objects declare.
	byKey, children map[string][]*layout.Environment
}

func newSecrets(sides ...layout.Found) *secrets {
	s := &secrets{byKey: map[string][]*layout.Environment{}, children: map[string][]*layout.Environment{}}
	var all []*layout.Environment
	for _, side := range sides {
		for i := range side.Environments {
			environment := &side.Environments[i]
			all, s.byKey[environment.Key] = append(all, environment), append(s.byKey[environment.Key], environment)
			for _, parent := range environment.Parents {
				s.children[parent] = append(s.children[parent], environment)
			}
		}
	}
	s.Exit = report.NewExit(func() *report.Secrets {
		var everyones report.Secrets
		for _, side := range sides {
			everyones.Rendered(side.Secrets...)
		}
		for _, environment := range all {
			everyones.Read(environment.Inputs...)
			everyones.Rendered(environment.Sent()...)
		}
		return &everyones
	})
	return s
}

// of gathers the Secrets that are close enough to an environment for any of their values to be hidden in it.
// Where its objects are shown, those count too that the declarations among them lead to.
func (s *secrets) of(shown bool, versions ...*layout.Environment) *report.Secrets {
	var own report.Secrets
	for _, environment := range versions {
		if environment == nil {
			continue
		}
		own.Read(environment.Inputs...)
		own.Rendered(environment.Sent()...)
		own.Enclosed(environment.Inputs, environment.Sent())
		for _, key := range environment.Parents {
			// What a parent substitutes into a declaration reaches the objects.
			for _, parent := range s.byKey[key] {
				own.Read(parent.Inputs...)
			}
		}
		for _, child := range s.children[environment.Key] {
			if shown {
				own.Enclosed(child.Inputs, child.Objects)
			}
		}
	}
	return &own
}

// seal takes the report on one pair through the exit.
func (s *secrets) seal(result *report.Environment, c pair) {
	s.Seal(result, s.of(len(result.Changes) > 0, c.head, c.base))
}

// sealNotes masks what is said of the repository as a whole.
func (s *secrets) sealNotes(notes []string) {
	for i, note := range notes {
		notes[i] = s.Text(note, &report.Secrets{})
	}
}

// sealRemarks masks all that is said about rendered environments, which is printed beside their objects.
func sealRemarks(found layout.Found) {
	s := newSecrets(found)
	s.sealNotes(found.Notes)
	for i := range found.Environments {
		environment := &found.Environments[i]
		own := sync.OnceValue(func() *report.Secrets { return s.of(false, environment) })
		if environment.Err != nil {
			environment.Err = errors.New(s.Text(environment.Err.Error(), own()))
		}
		for j, warning := range environment.Warnings {
			environment.Warnings[j].Message = s.Text(warning.Message, own())
		}
	}
}
