package flux

import (
	"cmp"
	"fmt"
	"hash/adler32"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/gitops"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// InputProvider is the kind that gives a ResourceSet inputs. A selector looks one up by this, as if it were its name.
const InputProvider = "ResourceSetInputProvider"

// maxPermutations is Flux Operator's own limit.
const maxPermutations = 10_000

type resourceSetSpec struct {
	commonSpec
	Inputs     []map[string]any `json:"inputs"`
	InputsFrom []providerRef    `json:"inputsFrom"`
	Strategy   struct {
		Name string `json:"name"`
	} `json:"inputStrategy"`
	render.ResourceTemplates
	Steps []render.ResourceTemplates `json:"steps"`
}

type providerRef struct {
	Name     string                `json:"name"`
	Selector *metav1.LabelSelector `json:"selector"`
}

// provided are the input sets of one object.
type provided struct {
	by   manifest.Object
	sets []map[string]any
}

// inputSets returns what a set's templates are filled in with, and whether any of it is made up.
func (r *reconciler) inputSets(
	set manifest.Object, spec resourceSetSpec,
) (sets []map[string]any, guessed bool, err error) {
	var all []provided
	if len(spec.Inputs) > 0 {
		all = append(all, provided{set, spec.Inputs})
	}
	for _, ref := range spec.InputsFrom {
		providers, err := r.providers(ref)
		if err != nil {
			return nil, false, err
		}
		for _, provider := range providers {
			if !slices.ContainsFunc(all, func(p provided) bool { return p.by.Ref() == provider.Ref() }) {
				exported, isKnown := r.exported(provider)
				all, guessed = append(all, provided{provider, []map[string]any{exported}}), guessed || !isKnown
			}
		}
	}
	for _, each := range all {
		each.addBuiltIns(r.namespace)
		sets = append(sets, each.sets...)
	}
	switch {
	case len(all) == 0:
		return []map[string]any{{}}, false, nil
	case spec.Strategy.Name == "Permute":
		sets, err = permute(all)
	}
	return sets, guessed, err
}

// providers returns those that a reference picks. One that the repository lacks may be on the cluster.
func (r *reconciler) providers(ref providerRef) ([]manifest.Object, error) {
	matches := gitops.Named(operatorGroup, InputProvider, r.namespace, ref.Name)
	if ref.Selector != nil {
		selector, err := metav1.LabelSelectorAsSelector(ref.Selector)
		if err != nil {
			return nil, fmt.Errorf("spec.inputsFrom: %w; correct the selector", err)
		}
		matches = func(o manifest.Object) bool {
			isBeside := gitops.Named(operatorGroup, InputProvider, r.namespace, o.Name())
			return isBeside(o) && selector.Matches(labels.Set(o.Labels()))
		}
	}
	found, err := r.Inventory(gitops.Optional, matches, cmp.Or(ref.Name, InputProvider))
	var providers []manifest.Object
	for _, held := range found {
		r.Guessed, r.Definition = r.Guessed || held.Twin != nil, r.Definition+gitops.Sum(held.Object)
		providers, r.Inputs = append(providers, held.In(r.Variant)), append(r.Inputs, held.Object)
	}
	if len(providers) == 0 {
		metadata := map[string]any{"name": cmp.Or(ref.Name, "selected")}
		providers = []manifest.Object{{Content: map[string]any{"kind": InputProvider, "metadata": metadata}}}
	}
	slices.SortStableFunc(providers, func(a, b manifest.Object) int { return cmp.Compare(a.Name(), b.Name()) })
	return providers, err
}

// exported returns a provider's one input set, which has stand-ins unless the provider is static.
func (r *reconciler) exported(provider manifest.Object) (set map[string]any, isKnown bool) {
	set = map[string]any{}
	maps.Copy(set, manifest.Map(provider.Content, "spec", "defaultValues"))
	kind := manifest.String(provider.Content, "spec", "type")
	if kind == "Static" {
		return set, true
	}
	for _, name := range []string{"id", "sha", "branch", "tag", "digest", "author", "title"} {
		set[name] = r.Variant.Text(name)
	}
	reason := "is not in this repository"
	if set["labels"], r.Guessed = []any{}, true; kind != "" {
		reason = "asks a live service (" + kind + ")"
	}
	const format = "the %s %s, so one input of stand-ins was judged"
	r.Warn(render.Undecided("input", fmt.Sprintf(format, provider.Ref(), reason)))
	return set, false
}

func (p provided) addBuiltIns(namespace string) {
	for i, set := range p.sets {
		if set == nil {
			set = map[string]any{}
		}
		if set["id"] == nil {
			set["id"] = idOf(p.by.Ref(), namespace, i)
		}
		set["provider"] = map[string]any{
			"apiVersion": operatorGroup + "/v1", "kind": p.by.Kind(), "name": p.by.Name(), "namespace": namespace,
		}
		p.sets[i] = set
	}
}

// idOf has the form of the operator's IDs, whose values are not documented.
func idOf(parts ...any) string {
	return strconv.FormatUint(uint64(adler32.Checksum(fmt.Appendln(nil, parts...))), 10)
}

// permute returns each combination of one set from each provider, under the providers' names.
func permute(all []provided) ([]map[string]any, error) {
	combinations := []map[string]any{{}}
	for _, each := range all {
		if len(combinations)*len(each.sets) > maxPermutations {
			return nil, fmt.Errorf("its inputs make more than %d permutations; use fewer", maxPermutations)
		}
		separates := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
		key := strings.Join(strings.FieldsFunc(strings.ToLower(each.by.Name()), separates), "_")
		var longer []map[string]any
		for _, combination := range combinations {
			for _, set := range each.sets {
				next := maps.Clone(combination)
				next[key], next["id"] = set, idOf(combination["id"], key, set["id"])
				longer = append(longer, next)
			}
		}
		combinations = longer
	}
	return combinations, nil
}
