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
		// If something keeps a Namespace, it is of no account who else would make it.
		held := a.search.holders[place{a.search.pool, key}]
		if key.GroupKind == admission.NamespaceKind && (held == nil || len(held.kept) == 0) {
			wants = append(wants, layout.Want{Kind: key.Kind, Name: key.Name, Incidental: true})
		}
		wants = append(wants, wantsOf(key)...)
	}
	return wants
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
	case about == "":
	case key == makerOf(key.Namespace, about):
		want.Kind, want.Name = layout.AnyKind, about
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
