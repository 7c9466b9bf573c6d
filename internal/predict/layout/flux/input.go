package flux

import (
	"fmt"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/gitops"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/standin"
	"github.com/signalbox-dev/signalbox/internal/text/lazy"
)

// input is a ConfigMap or a Secret that a declaration reads.
type input struct {
	reference
	data map[string]string
	// guessed has the keys whose values hold stand-ins.
	guessed map[string]bool
	found   bool
	// open says that it may have any keys: nothing shows that the cluster lacks one that is not found.
	open  bool
	maker string
}

// input looks one up in the declaration's namespace.
func (r *reconciler) input(ref reference) (input, error) {
	if ref.Kind != "ConfigMap" && ref.Kind != "Secret" {
		return input{}, fmt.Errorf("the input %s has kind %q; make it a ConfigMap or a Secret", ref.Name, ref.Kind)
	}
	need := gitops.Required
	if ref.Namespace = r.namespace; ref.Optional {
		need = gitops.Optional
	}
	held, found, err := r.FindHeld(need, ref.Name, gitops.Named("", ref.Kind, ref.Namespace, ref.Name))
	if err == nil && !found && !ref.Optional {
		err = r.refuseUnhashed(ref)
	}
	if held.File != "" {
		r.ValuesFiles = append(r.ValuesFiles, held.File)
	}
	if !ref.Optional && err == nil {
		r.require(ref, layout.Provision{Found: found})
	}
	in := input{
		reference: ref, data: gitops.Data(held.In(r.Variant)), guessed: map[string]bool{},
		found: found, open: !found || held.Open, maker: held.Maker,
	}
	second := gitops.Data(held.In(standin.Second))
	for key, value := range gitops.Data(held.Object) {
		in.guessed[key] = value != second[key]
	}
	return in, err
}

// require notes that the declaration cannot do without an object.
func (r *reconciler) require(ref reference, provision layout.Provision) {
	if r.Provided == nil {
		r.Provided = map[string]layout.Provision{}
	}
	r.Provided[ref.String()] = provision
}

var nameHash = lazy.Regexp(`-[2456789bcdfghkmt]{10}$`)

// WithoutHash returns a name as it was before one of Kustomize's generators added to it.
func WithoutHash(name string) string { return nameHash().ReplaceAllString(name, "") }

// refuseUnhashed fails if an input that is not found is generated under a longer name.
func (r *reconciler) refuseUnhashed(ref reference) error {
	hashed, err := r.Inventory(gitops.Now, func(o manifest.Object) bool {
		return WithoutHash(o.Name()) == ref.Name && gitops.Named("", ref.Kind, ref.Namespace, o.Name())(o)
	}, ref.Name)
	if len(hashed) == 0 {
		return err
	}
	const format = "needs the %s, but Kustomize names that %s; give it a nameReference, or set disableNameSuffixHash"
	return fmt.Errorf(format, ref, hashed[0].Name())
}

// isAbsent reports whether the input is one that the cluster is free to lack, and most likely does.
func (in input) isAbsent() bool { return !in.found && in.Optional }

// origin says why the input's values are not known, and names the rule that a remark on them has.
func (in input) origin() (rule, text string) {
	switch {
	case !in.found:
		return "input", fmt.Sprintf("the %s, which is not in this repository", in.reference)
	case in.maker != "":
		return "input", fmt.Sprintf("the %s, which %s fills in", in.reference, in.maker)
	}
	return "sops", fmt.Sprintf("the %s, which is encrypted or filled in on the cluster", in.reference)
}
