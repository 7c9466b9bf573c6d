package neighbours

import (
	"maps"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/deployer"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
)

// Wants describes all that has been looked for, so that environments which may hold it can be rendered.
func (a *Around) Wants() []layout.Want {
	var wants []layout.Want
	keys := slices.Collect(maps.Keys(a.search.asked))
	if head := a.search.Head; head != nil {
		keys = append(keys, head.Deployer.DependsOn()...)
		if head.Deployer.Tool == deployer.ArgoCD && head.Deployer.Declaration != nil {
			keys = append(keys, admission.Key{GroupKind: admission.ProjectKind, Name: head.Deployer.Project()})
		}
	}
	for _, key := range keys {
		held := a.search.holders[place{a.search.pool, key}]
		switch name := strings.TrimPrefix(key.Name, "/"); {
		case key == makerOf(key.Namespace, name) && name != "" && key != anywhere(key.GroupKind):
			if a.mayLack(key.Namespace, name) {
				wants = append(wants, layout.Want{Kind: layout.AnyKind, Namespace: key.Namespace, Name: name})
			}
		case key.GroupKind == admission.NamespaceKind && (held == nil || len(held.kept) == 0):
			// If something keeps it, it is of no account who else would make it on the side.
			wants = append(wants, layout.Want{Kind: key.Kind, Name: key.Name, Incidental: true})
			fallthrough
		default:
			wants = append(wants, wantsOf(key)...)
		}
	}
	return wants
}

// mayLack reports whether a ConfigMap or a Secret could be known to be missing, so that it matters
// whether an operator makes it.
func (a *Around) mayLack(namespace, name string) bool {
	return slices.ContainsFunc([]admission.GroupKind{admission.ConfigMapKind, admission.SecretKind},
		func(kind admission.GroupKind) bool {
			held := a.search.holders[place{a.search.pool, admission.Key{GroupKind: kind, Namespace: namespace, Name: name}}]
			if held == nil {
				return a.listing.IsComplete(kind)
			}
			return !slices.ContainsFunc(held.kept, func(h holding) bool { return h.before != nil })
		})
}

func wantsOf(key admission.Key) []layout.Want {
	about, isTopic := strings.CutPrefix(key.Name, "/")
	want := layout.Want{Kind: key.Kind, Namespace: key.Namespace}
	switch {
	case !isTopic:
		want.Name = key.Name
	case key == policies, key == definitionOf(key.GroupKind) && key.IsBuiltIn():
		// What holds a policy is always rendered.
		return nil
	case key == definitionOf(key.GroupKind):
		return []layout.Want{
			{Kind: admission.DefinitionKind.Kind, Text: key.Group}, {Kind: admission.CompositeKind.Kind, Text: key.Group},
		}
	case about == "", key == anywhere(key.GroupKind):
	case key == usersOf(key.Namespace, about):
		want = layout.Want{Namespace: key.Namespace, Name: about}
	case key.GroupKind == admission.ServiceKind, key.GroupKind == admission.APIServiceKind:
		want.Text = about
	case key == bindingsOf(about, ""):
		want.Kind = admission.ClusterRoleBindingKind.Kind
	}
	return []layout.Want{want}
}

// Users describes the environments that may need something which the change alters or removes.
func (x *Index) Users() []layout.Want {
	var wants []layout.Want
	for at := range x.changed {
		switch kind := at.GroupKind; {
		case kind == admission.NamespaceKind:
			wants = append(wants, layout.Want{Namespace: at.Name})
		case at.Namespace == "" || kind.IsEvaluated() || kind.Group == admission.RoleKind.Group:
			wants = append(wants, layout.Want{})
		case kind == admission.LimitRangeKind, kind == admission.QuotaKind, at.Name == "default":
			wants = append(wants, layout.Want{Namespace: at.Namespace})
		default:
			wants = append(wants, layout.Want{Namespace: at.Namespace, Name: at.Name})
		}
	}
	return wants
}
