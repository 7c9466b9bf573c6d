package neighbours_test

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/deployer"
	"github.com/signalbox-dev/signalbox/internal/predict/layout"
	"github.com/signalbox-dev/signalbox/internal/predict/neighbours"
)

var apiVersions = map[string]string{
	"Deployment": "apps/v1", "CustomResourceDefinition": "apiextensions.k8s.io/v1", "Signal": "rail.example/v1",
	"RoleBinding": "rbac.authorization.k8s.io/v1", "Role": "rbac.authorization.k8s.io/v1",
	"ClusterPolicy": "kyverno.io/v1", "ExternalSecret": "external-secrets.io/v1",
}

func object(ref string, fields ...string) string {
	kind, name, _ := strings.Cut(ref, "/")
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s}, %s}\n---\n",
		cmp.Or(apiVersions[kind], "v1"), kind, name, strings.Join(fields, ", "))
}

// kustomization deploys objects to the namespace shop, after the Kustomizations that it names.
func kustomization(t testing.TB, name, objects string, dependsOn ...string) *layout.Environment {
	t.Helper()
	var targets []string
	for _, target := range dependsOn {
		targets = append(targets, "{name: "+target+"}")
	}
	declaration := object("Kustomization/"+name, "spec: {prune: true, dependsOn: ["+strings.Join(targets, ",")+"]}")
	parsed, err := manifest.Parse("test.yaml", []byte(declaration+objects))
	if err != nil {
		t.Fatal(err)
	}
	settings := deployer.Settings{Tool: deployer.Kustomization, Declaration: parsed[0].Content}
	return &layout.Environment{Name: name, Key: name, Namespace: "shop", Objects: parsed[1:], Deployer: settings}
}

func unchanged(environment *layout.Environment) neighbours.Pair {
	return neighbours.Pair{Head: environment, Base: environment}
}

func names(around *neighbours.Around) string {
	var found []string
	for _, n := range around.Neighbours {
		found = append(found, n.Key.Kind+"/"+n.Key.Name)
	}
	slices.Sort(found)
	return strings.Join(found, " ")
}

var (
	web = object("Deployment/web",
		"spec: {template: {spec: {serviceAccountName: web, containers: [{envFrom: [{secretRef: {name: token}}]}]}}}")
	signals = object("CustomResourceDefinition/signals", "spec: {group: rail.example, names: {kind: Signal}}")
	idle    = object("ConfigMap/idle") + object("Deployment/idle") + object("Namespace/idle") + object("Service/idle")
)

func TestAnEnvironmentGetsOnlyWhatItNeeds(t *testing.T) {
	const port = "spec: {ports: [{nodePort: 30080}]}"
	for name, tc := range map[string]struct{ own, other, want string }{
		"nothing":         {web, "", ""},
		"its namespace":   {web, object("Namespace/shop") + object("LimitRange/l"), "LimitRange/l Namespace/shop"},
		"its pods' needs": {web, object("ServiceAccount/web") + object("Secret/token"), "Secret/token ServiceAccount/web"},
		"their makers":    {web, object("ExternalSecret/x", "spec: {target: {name: token}}"), "ExternalSecret/x"},
		"its kinds":       {object("Signal/s"), signals, "CustomResourceDefinition/signals"},
		"policies":        {web, object("ClusterPolicy/p"), "ClusterPolicy/p"},
		"a namesake":      {web, web, "Deployment/web"},
		"a node port":     {object("Service/a", port), object("Service/b", port), "Service/b"},
		"a quota's users": {web, object("ResourceQuota/q"), "Deployment/idle ResourceQuota/q"},
	} {
		own, other := kustomization(t, "own", tc.own), kustomization(t, "other", idle+tc.other)
		index := neighbours.NewIndex([]neighbours.Pair{unchanged(own), unchanged(other)})
		if got := names(index.Around(own, neighbours.Bundle{})); got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
		other.Cluster = "another"
		index = neighbours.NewIndex([]neighbours.Pair{unchanged(own), unchanged(other)})
		if got := names(index.Around(own, neighbours.Bundle{})); got != "" {
			t.Errorf("%s: got %q from another cluster", name, got)
		}
	}
}

func TestATenantsRightsAreItsBindingsAndTheirRoles(t *testing.T) {
	binding := func(name string) string {
		return object("RoleBinding/"+name, "roleRef: {kind: Role, name: "+name+"}, subjects: [{kind: ServiceAccount, name: "+name+"}]") +
			object("Role/"+name)
	}
	own, other := kustomization(t, "own", web), kustomization(t, "other", binding("tenant")+binding("stranger"))
	around := neighbours.NewIndex([]neighbours.Pair{unchanged(own), unchanged(other)}).Around(own, neighbours.Bundle{})
	around.AddRights(admission.User{Name: "system:serviceaccount:shop:tenant"})
	if got := names(around); got != "Role/tenant RoleBinding/tenant" {
		t.Errorf("got %s", got)
	}
}

func TestOrderFollowsDependenciesAndDeclarations(t *testing.T) {
	holding := func(name string, dependsOn ...string) *layout.Environment {
		return kustomization(t, name, object("LimitRange/"+name), dependsOn...)
	}
	own, child := holding("own", "near"), holding("child")
	child.Parents = []string{"own"}
	var pairs []neighbours.Pair
	for _, each := range []*layout.Environment{
		own, child, holding("near", "far"), holding("far"), holding("beside"), holding("next", "own"), holding("last", "next"),
	} {
		pairs = append(pairs, unchanged(each))
	}
	want := map[string]admission.Order{
		"near": admission.Earlier, "far": admission.Earlier, "beside": "", "child": admission.Child,
		"next": admission.Later, "last": admission.Later,
	}
	found := neighbours.NewIndex(pairs).Around(own, neighbours.Bundle{}).Neighbours
	for _, n := range found {
		if n.Order != want[n.Environment] || len(found) != len(want) {
			t.Errorf("%s, one of %d, is %q", n.Environment, len(found), n.Order)
		}
	}
}

func TestDependenciesThatNeverGetReady(t *testing.T) {
	own := kustomization(t, "own", "", "b", "removed", "elsewhere")
	around := neighbours.NewIndex([]neighbours.Pair{
		unchanged(own), unchanged(kustomization(t, "b", "", "c")), unchanged(kustomization(t, "c", "", "own")),
		{Base: kustomization(t, "removed", "")},
	}).Around(own, neighbours.Bundle{})
	if got := strings.Join(around.Cycle, " "); got != "own b c own" {
		t.Errorf("the cycle is %q", got)
	}
	if absent := around.Absent; len(absent) != 2 || absent[0].Why != "this change removes" || absent[1].Why != "" {
		t.Errorf("absent: %+v", absent)
	}
}

func TestAChangeAffectsThoseThatNeedWhatItTakesAway(t *testing.T) {
	token := func(data string) string { return object("Secret/token", "stringData: {"+data+"}") }
	for name, tc := range map[string]struct {
		before, after string
		want          bool
	}{
		"a removed account":     {object("ServiceAccount/web"), "", true},
		"another removal":       {idle, "", false},
		"a new limit":           {"", object("LimitRange/l"), true},
		"a new policy":          {"", object("ClusterPolicy/p"), true},
		"a new value":           {token("a: b"), token("a: c, d: e"), false},
		"a removed key":         {token("a: b"), token("d: e"), true},
		"a rival under a quota": {object("ResourceQuota/q"), object("ResourceQuota/q") + idle, false},
	} {
		own := kustomization(t, "own", web)
		other := neighbours.Pair{Base: kustomization(t, "other", tc.before), Head: kustomization(t, "other", tc.after)}
		if got := neighbours.NewIndex([]neighbours.Pair{unchanged(own), other}).Affects(own); got != tc.want {
			t.Errorf("%s: affects it: %t", name, got)
		}
		other.Head.Objects, other.Head.Err = nil, errors.New("does not render")
		if neighbours.NewIndex([]neighbours.Pair{unchanged(own), other}).Affects(own) {
			t.Errorf("%s: an environment that does not render affects it", name)
		}
	}
}

// fleet has environments that each have a namespace of their own, and all send the same CRD.
func fleet(t testing.TB, count int) []neighbours.Pair {
	t.Helper()
	pairs := make([]neighbours.Pair, count)
	for i := range pairs {
		name := fmt.Sprint("env-", i)
		pairs[i] = unchanged(kustomization(t, name, web+signals+object("Signal/s")+object("Namespace/"+name)))
		pairs[i].Head.Namespace = name
	}
	return pairs
}

func TestAnObjectThatAFleetSharesBringsOnlyAFewNeighbours(t *testing.T) {
	pairs := fleet(t, 50)
	around := neighbours.NewIndex(pairs).Around(pairs[0].Head, neighbours.Bundle{})
	if len(around.Neighbours) != neighbours.MaxOwners || around.Owners[around.Neighbours[0].Key] != 49 {
		t.Errorf("got %s of %v", names(around), around.Owners)
	}
}

func BenchmarkTwoThousandEnvironments(b *testing.B) {
	pairs := fleet(b, 2000)
	for b.Loop() {
		index := neighbours.NewIndex(pairs)
		for _, pair := range pairs {
			index.Around(pair.Head, neighbours.Bundle{})
		}
	}
}

func TestAProjectIsAbsentIfASnapshotOfArgoCDsOwnClusterLacksIt(t *testing.T) {
	project := func(name string) manifest.Object {
		return manifest.Object{Content: map[string]any{"apiVersion": "argoproj.io/v1alpha1", "kind": "AppProject", "metadata": map[string]any{"name": name}}}
	}
	listing := admission.ListingObject([]admission.GroupKind{admission.ProjectKind}, nil, nil)
	for name, tc := range map[string]struct {
		server  string
		objects []manifest.Object
		absent  bool
	}{
		"lacked":          {"https://kubernetes.default.svc", []manifest.Object{listing, project("default")}, true},
		"held":            {"https://kubernetes.default.svc", []manifest.Object{listing, project("shop")}, false},
		"no snapshot":     {"https://kubernetes.default.svc", []manifest.Object{project("default")}, false},
		"another cluster": {"https://prod.example", []manifest.Object{listing, project("default")}, false},
	} {
		environment := &layout.Environment{Name: "a", Deployer: deployer.Settings{
			Tool: deployer.ArgoCD, Argo: deployer.Argo{Server: tc.server}, Declaration: map[string]any{"spec": map[string]any{"project": "shop"}},
		}}
		around := neighbours.NewIndex([]neighbours.Pair{unchanged(environment)}).Around(environment, neighbours.NewBundle(tc.objects))
		if (around.ProjectAbsent != "") != tc.absent {
			t.Errorf("%s: %q", name, around.ProjectAbsent)
		}
	}
}

func TestTheDefaultProjectKeepsWhatNoApplyHasSet(t *testing.T) {
	project := func(spec map[string]any) map[string]any {
		return map[string]any{"apiVersion": "argoproj.io/v1alpha1", "kind": "AppProject", "metadata": map[string]any{"name": "default"}, "spec": spec}
	}
	with := func(spec map[string]any) *layout.Environment {
		return &layout.Environment{Name: "a", Deployer: deployer.Settings{
			Tool: deployer.ArgoCD, Argo: deployer.Argo{Projects: []map[string]any{project(spec)}}, Declaration: map[string]any{},
		}}
	}
	only := func(repositories ...any) map[string]any { return map[string]any{"sourceRepos": repositories} }
	repositories := func(versions []map[string]any) (all []string) {
		for _, version := range versions {
			all = append(all, manifest.Strings(version, "spec", "sourceRepos")...)
		}
		return all
	}
	for name, tc := range map[string]struct {
		base, head map[string]any
		live       []manifest.Object
		want       string
	}{
		"left out":         {nil, nil, nil, "[] or [*]"},
		"emptied":          {nil, only(), nil, "[] or []"},
		"taken out":        {only("a"), nil, nil, "[] or []"},
		"as a cluster has": {nil, nil, []manifest.Object{{Content: project(only("b"))}}, "[b] or []"},
	} {
		head := with(tc.head)
		around := neighbours.NewIndex([]neighbours.Pair{{Head: head, Base: with(tc.base)}}).Around(head, neighbours.NewBundle(tc.live))
		if got := fmt.Sprint(repositories(around.Projects), " or ", repositories(around.PresetProjects)); got != tc.want {
			t.Errorf("%s: %s, want %s", name, got, tc.want)
		}
	}
}
