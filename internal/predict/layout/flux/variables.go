package flux

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/signalbox-dev/signalbox/internal/predict/layout/gitops"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/standin"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/text/phrase"
)

type postBuild struct {
	Substitute     map[string]string `json:"substitute"`
	SubstituteFrom []reference       `json:"substituteFrom"`
	Strategy       string            `json:"substituteStrategy"`
}

// variables are those of a Kustomization, as far as they are known.
type variables struct {
	// substitution is nil where Flux skips the pass.
	substitution *render.Substitution
	// doubted has, for each variable whose value is not certain, the input that makes it so.
	doubted map[string]input
	// open is the input that may hold any variable that has no value, if there is one.
	open *input
}

func (r *reconciler) variables(spec postBuild) (variables, error) {
	v, values := variables{doubted: map[string]input{}}, map[string]string{}
	set := func(from map[string]string) {
		for name, value := range from {
			values[name] = strings.ReplaceAll(value, "\n", "")
			delete(v.doubted, name)
		}
	}
	given := r.Commit.Settings.Clusters[r.Cluster].Variables
	for _, ref := range spec.SubstituteFrom {
		in, err := r.input(ref)
		if err != nil {
			return v, err
		}
		if in.open {
			v.mayBeOverridden(values, in, r.Variant)
			set(given)
		}
		set(in.data)
		for name, guessed := range in.guessed {
			if value, isGiven := given[name]; guessed && isGiven {
				values[name] = value
			} else if guessed {
				v.doubted[name] = in
			}
		}
	}
	set(spec.Substitute)
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if !isVariableName(name) {
			return v, fmt.Errorf("%q cannot name a variable; use letters, digits and underscores", name)
		}
	}
	if len(values) > 0 || spec.Strategy == "Always" {
		v.substitution = &render.Substitution{
			Variables: values, Strict: !r.controllers.LenientSubstitution, MayBeLenient: !r.controllers.showsStrictness,
		}
	}
	if v.open != nil {
		keepsDefaults := r.Variant == standin.First || v.open.isAbsent()
		v.substitution = &render.Substitution{Variables: values, Unknown: r.Variant.Prefix(), KeepDefaults: keepsDefaults}
	}
	return v, nil
}

// mayBeOverridden notes an input with unknown keys. The values before it stay the best guess.
func (v *variables) mayBeOverridden(values map[string]string, in input, variant standin.Variant) {
	if v.open == nil || !in.isAbsent() {
		v.open = &in
	}
	if in.isAbsent() {
		return
	}
	for name := range values {
		if v.doubted[name] = in; variant == standin.Second {
			values[name] = variant.Text(name)
		}
	}
}

func isVariableName(name string) bool {
	return name != "" && !unicode.IsDigit(rune(name[0])) && !strings.ContainsFunc(name, func(r rune) bool {
		return r > unicode.MaxASCII || r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
}

// review says what is not known of the variables that the objects used.
func (v variables) review(site *gitops.Site, used []string) {
	type origin struct{ rule, text string }
	var origins []origin
	names := map[origin][]string{}
	for _, name := range used {
		in, doubted := v.doubted[name]
		if _, known := v.substitution.Variables[name]; !known && v.open != nil {
			in, doubted = *v.open, true
		}
		if !doubted {
			continue
		}
		var from origin
		if from.rule, from.text = in.origin(); names[from] == nil {
			origins = append(origins, from)
		}
		names[from] = append(names[from], name)
	}
	for _, from := range origins {
		const format = "what rests on %s is not judged: that comes from %s; " +
			"give values under clusters.<name>.variables in .signalbox.yaml"
		const shown = 8
		site.Guessed = true
		site.Warn(render.Undecided(from.rule, fmt.Sprintf(format, phrase.Some(names[from], shown), from.text)))
	}
}
