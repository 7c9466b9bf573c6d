package flux

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/gitops"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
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
	// missing names the required inputs that the repository does not hold, and settled the variables
	// that none of those could override.
	missing []string
	settled map[string]bool
}

func (r *reconciler) variables(spec postBuild) (variables, error) {
	v, values := variables{settled: map[string]bool{}}, map[string]string{}
	set := func(from map[string]string) {
		for name, value := range from {
			values[name], v.settled[name] = strings.ReplaceAll(value, "\n", ""), true
		}
	}
	standIns := r.Commit.Settings.Clusters[r.Cluster].Variables
	for _, input := range spec.SubstituteFrom {
		data, found, err := r.data(input)
		switch {
		case err != nil:
			return v, err
		case found:
			maps.DeleteFunc(data, func(name, _ string) bool { return strings.HasPrefix(name, "sops_") })
			for name, value := range standIns {
				if data[name] == layout.Encrypted {
					data[name] = value
				}
			}
			set(data)
			continue
		case !input.Optional:
			v.missing = append(v.missing, input.Kind+" "+input.Name)
			clear(v.settled)
		}
		set(standIns)
	}
	set(spec.Substitute)
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if !isVariableName(name) {
			return v, fmt.Errorf("%q cannot name a variable; use letters, digits and underscores", name)
		}
	}
	if len(values)+len(v.missing) > 0 || spec.Strategy == "Always" {
		strict := !r.controllers.LenientSubstitution && len(v.missing) == 0
		v.substitution = &render.Substitution{Variables: values, Strict: strict}
	}
	return v, nil
}

func isVariableName(name string) bool {
	return name != "" && !unicode.IsDigit(rune(name[0])) && !strings.ContainsFunc(name, func(r rune) bool {
		return r > unicode.MaxASCII || r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
}

// review says what is not known of the variables that the objects used.
func (v variables) review(site *gitops.Site, used []string) error {
	var unknown, unsettled, encrypted []string
	for _, name := range used {
		switch value, known := v.substitution.Variables[name]; {
		case !known && len(v.missing) > 0:
			unknown = append(unknown, name)
		case value == layout.Encrypted:
			encrypted = append(encrypted, name)
		case known && !v.settled[name]:
			unsettled = append(unsettled, name)
		}
	}
	const fix = "give values under clusters.<name>.variables in .signalbox.yaml"
	missing := strings.Join(v.missing, " and ")
	if len(unknown) > 0 {
		const format = "needs %s from the %s, which is not in this repository; add it, or %s"
		return fmt.Errorf(format, strings.Join(unknown, ", "), missing, fix)
	}
	if len(unsettled) > 0 {
		site.Warn(render.Undecided("substitution", fmt.Sprintf(
			"the %s, which is not in this repository, may override %s; %s", missing, strings.Join(unsettled, ", "), fix)))
	}
	if len(encrypted) > 0 {
		site.Warn(render.Undecided("sops", fmt.Sprintf(
			"objects are judged with stand-ins for the encrypted %s; %s", strings.Join(encrypted, ", "), fix)))
	}
	return nil
}
