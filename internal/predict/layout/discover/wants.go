package discover

import (
	"bytes"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/argocd"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/flux"
)

// phraseIn is a question about the text of a reach.
type phraseIn struct {
	text string
	in   textForm
	// beside, if set, is a word that the same file must have.
	beside string
}

// textForm is where, and how, a phrase is looked for.
type textForm int

const (
	anywhere textForm = iota
	wordAnywhere
	defaultAs
	wordInLoose
	wordInValues
	kindInLoose
	kindInManifests
	nameInManifests
)

// meets reports whether the outline, or what it declares, may hold or refer to what is wanted.
func (o *outline) meets(want layout.Want) bool {
	mentions := func(word string) bool {
		return word == "" || o.any(func(o *outline) bool { return o.has(word, wordAnywhere) || o.says(word, wordAnywhere) })
	}
	// A variable may stand for any namespace or name.
	varies := o.any(func(o *outline) bool { return o.varies })
	var isThere bool
	if want.Namespace != "default" {
		isThere = mentions(want.Namespace)
	} else {
		// That is also a function's name and a project's, and where objects go that name no namespace.
		isThere = o.any((*outline).mayUseDefault)
	}
	if !varies && !isThere {
		return false
	}
	if want.Kind == "" {
		return varies || mentions(want.Name) || o.any(func(o *outline) bool { return o.mayBuild(want.Name) })
	}
	return o.any(func(o *outline) bool {
		hasText := want.Text == "" || varies || bytes.Contains(o.inline, []byte(want.Text)) || o.says(want.Text, anywhere)
		return hasText && o.mayHold(want, varies)
	})
}

func (o *outline) mayUseDefault() bool {
	u := o.unit
	isUnplaced := u.root != nil && u.parent == nil && u.root.Namespace == "" ||
		argocd.IsApplication(u.object) && manifest.String(u.object.Content, "spec", "destination", "namespace") == "" ||
		flux.IsHelmRelease(u.object) && u.object.Namespace() == ""
	return isUnplaced || o.has("amespace", defaultAs) || o.says("amespace", defaultAs)
}

// has is says for the declaration: all of it, or for the loose forms only its inline parts.
func (o *wording) has(text string, in textForm) bool {
	p := phraseIn{text: text, in: in}
	said, known := o.said[p]
	if known {
		return said
	}
	switch in {
	case defaultAs:
		said = givesDefault(o.declared, text) || givesDefault(o.inline, text)
	case kindInLoose:
		said = givesKind(o.inline, text)
	default:
		said = hasWord(o.declared, text)
	}
	if o.said == nil {
		o.said = map[phraseIn]bool{}
	}
	o.said[p] = said
	return said
}

func (o *outline) mayHold(want layout.Want, varies bool) bool {
	renames := varies || o.renames || slices.ContainsFunc(o.reaches, func(r *reach) bool { return r.renames })
	// Kustomize gives a Namespace the name of the one that it puts objects in.
	renames = renames || want.Kind == admission.NamespaceKind.Kind && hasWord(o.declared, want.Name)
	if want.Name == "default" && want.Kind != admission.NamespaceKind.Kind && !varies && !o.isNamedAfter(want.Name) &&
		!o.says("name:", defaultAs) && !o.says(`name"`, defaultAs) {
		return false
	}
	isNamedLoosely := func() bool {
		return want.Name == "" || varies || hasWord(o.inline, want.Name) || o.says(want.Name, wordInValues) ||
			o.mayBuild(want.Name)
	}
	if want.Kind == layout.AnyKind {
		return isNamedLoosely() || o.says(want.Name, wordInLoose) || o.says(want.Name, nameInManifests) ||
			renames && o.says(want.Name, wordAnywhere)
	}
	if o.says(want.Kind, kindInManifests) && (renames || isNamedLoosely() || o.says(want.Name, wordAnywhere)) {
		return true
	}
	// A deployer may make a Namespace on the side, and a kustomization a ConfigMap or a Secret.
	makesIt := want.Kind == admission.NamespaceKind.Kind && o.makesNamespace(want)
	generator := strings.ToLower(want.Kind[:1]) + want.Kind[1:] + "Generator"
	hasKind := o.has(want.Kind, kindInLoose) || o.says(want.Kind, kindInLoose) || o.says(generator, wordInLoose)
	spellsOut := func(r *reach) bool { return r.says(phraseIn{want.Kind, kindInLoose, want.Name}) }
	return makesIt || hasKind && (isNamedLoosely() || slices.ContainsFunc(o.reaches, spellsOut))
}

func (o *outline) makesNamespace(want layout.Want) bool {
	spec := manifest.Map(o.unit.object.Content, "spec")
	goesThere := manifest.String(spec, "destination", "namespace") == want.Name ||
		!argocd.IsApplication(o.unit.object) && hasWord(o.declared, want.Name)
	return goesThere && (hasWord(o.declared, "managedNamespaceMetadata") ||
		want.Incidental && bytes.Contains(o.declared, []byte("reateNamespace")))
}

// mayBuild reports whether a name may be one that a template or a generator makes of another.
func (o *outline) mayBuild(name string) bool {
	parts := strings.Split(name, "-")
	for from := range parts {
		for to := from + 1; to <= len(parts); to++ {
			stem := strings.Join(parts[from:to], "-")
			if stem != "" && (slices.Contains(o.names, stem) || from == 0 && o.isNamedAfter(stem)) {
				return true
			}
		}
	}
	return false
}

// isNamedAfter reports whether the values or a kustomization give a word as the name of something.
func (o *outline) isNamedAfter(stem string) bool {
	if o.given == nil {
		o.given = namesIn(o.inline)
	}
	return o.given[stem] || slices.ContainsFunc(o.reaches, func(r *reach) bool {
		if r.given == nil {
			r.given = namesIn(r.values...)
		}
		return r.given[stem]
	})
}

func (o *outline) says(text string, in textForm) bool {
	return slices.ContainsFunc(o.reaches, func(r *reach) bool { return r.says(phraseIn{text: text, in: in}) })
}

func (r *reach) says(p phraseIn) bool {
	said, known := r.said[p]
	if known {
		return said
	}
	has := func(text []byte) bool { return hasWord(text, p.text) }
	inManifest, loose := func(f *file) bool { return has(f.text) }, r.loose
	switch p.in {
	case anywhere:
		has = func(text []byte) bool { return bytes.Contains(text, []byte(p.text)) }
	case defaultAs:
		has = func(text []byte) bool { return givesDefault(text, p.text) }
	case wordInLoose, wordInValues, kindInLoose:
		if p.in == wordInValues {
			loose = r.values
		}
		if p.in == kindInLoose {
			has = func(text []byte) bool { return hasWord(text, p.beside) && givesKind(text, p.text) }
		}
		inManifest = func(*file) bool { return false }
	case kindInManifests:
		isOfKind := func(o manifest.Object) bool { return o.Kind() == p.text }
		inManifest = func(f *file) bool { return has(f.text) && f.holds(isOfKind) }
	case nameInManifests:
		inManifest = func(f *file) bool {
			return has(f.text) && f.holds(func(o manifest.Object) bool {
				return o.Name() == p.text || slices.Contains(admission.MadeNames(o), p.text) || o.Kind() == p.text
			})
		}
	case wordAnywhere:
	}
	said = slices.ContainsFunc(r.manifests, inManifest) || p.in < kindInManifests && slices.ContainsFunc(loose, has)
	if r.said == nil {
		r.said = map[phraseIn]bool{}
	}
	r.said[p] = said
	return said
}

// holds takes a file that does not parse to hold anything.
func (f *file) holds(matches func(manifest.Object) bool) bool {
	objects, err := f.objects()
	return err != nil || slices.ContainsFunc(objects, matches)
}
