package blame

import (
	"fmt"
	"strings"
	"testing"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/signalbox-dev/signalbox/internal/predict/finding"
)

const pod = `
kind: Pod
metadata: {name: shop, labels: {app.kubernetes.io/name: shop, tier: web}}
spec:
  priority: 1
  hostNetwork: true
  max-surge: 3
  initContainers: [{name: setup, image: "docker.io/setup:1"}]
  containers:
    - {name: app, image: "acme/app:1", args: [a, --debug], resources: {requests: {cpu: "2"}, limits: {cpu: "1"}}}
    - {name: proxy, image: "acme/proxy:latest", securityContext: {privileged: true}}`

func blameOf(t testing.TB, index int, expressions ...string) string {
	var object map[string]any
	if err := yaml.Unmarshal([]byte(pod), &object); err != nil {
		t.Fatal(err)
	}
	var validations []registrationv1.Validation
	for _, expression := range expressions {
		validations = append(validations, registrationv1.Validation{Expression: expression})
	}
	return New(validations, []registrationv1.Variable{
		{Name: "all", Expression: "object.spec.containers + object.spec.?initContainers.orValue([])"},
		{Name: "images", Expression: "variables.all.map(c, c.image)"},
		{Name: "spec", Expression: "object.kind == 'Pod' ? object.spec : object.spec.template.spec"},
		{Name: "loop", Expression: "variables.loop"},
	}).Blame(index, Subject{Name: "object", Value: object, Others: map[string]any{
		"params": map[string]any{"labels": []any{"tier", "team"}},
	}})
}

func TestTheFieldThatFailsIsBlamed(t *testing.T) {
	const app, proxy, each = "spec.containers.name=app", "spec.containers.name=proxy", "object.spec.containers.all(c, "
	for _, tc := range []struct{ expression, want string }{
		{"object.spec.priority >= 2", "spec.priority"},
		{"object.spec.priority == 1 && !object.spec.hostNetwork", "spec.hostNetwork"},
		{"!has(object.spec.hostNetwork) || object.spec.hostNetwork == false", "spec.hostNetwork"},
		{"object.kind != 'Pod' || object.spec.priority > 1", "spec.priority"},
		{"object.spec.priority == 1 ? !object.spec.hostNetwork : true", "spec.hostNetwork"},
		{"object.spec.hostNetwork ? false : true", "spec.hostNetwork"},
		{"object.spec.max__dash__surge < 2", "spec.max-surge"},
		{each + "!c.image.endsWith(':latest'))", proxy + ".image"},
		{each + "c.image.startsWith('acme/') && has(c.resources))", proxy + ".resources"},
		{each + "!c.?securityContext.?privileged.orValue(false))", proxy + ".securityContext.privileged"},
		{each + "c.args.all(a, a != '--debug'))", app + ".args.1"},
		{each + "c.resources.limits.cpu == c.resources.requests.cpu)", app + ".resources"},
		{each + "quantity(c.resources.requests.cpu).isLessThan(quantity('1')))", app + ".resources.requests.cpu"},
		{"object.spec.containers.all(i, c, i == 0 || c.image.endsWith(':1'))", proxy + ".image"},
		{"!object.spec.containers.exists(c, c.image.contains('latest'))", proxy + ".image"},
		{"object.spec.containers.exists(c, c.name == 'audit')", "spec.containers"},
		{"size(object.spec.containers.filter(c, c.image.endsWith(':latest'))) == 0", proxy + ".image"},
		{"object.spec.containers.filter(c, c.name != 'app').all(c, c.image == 'x')", proxy + ".image"},
		{"object.spec.containers[0].image.split(':').all(part, part != '1')", app + ".image"},
		{"variables.images.all(image, image.startsWith('acme/'))", "spec.initContainers.name=setup.image"},
		{"variables.spec.priority > 1", "spec.priority"},
		{"params.labels.all(label, label in object.metadata.labels)", "metadata.labels.team"},
		{"object.metadata.labels['app.kubernetes.io/name'] == 'x'", "metadata.labels.app.kubernetes.io/name"},
		{"object.metadata.labels.all(key, key.contains('/'))", "metadata.labels.tier"},
		{"object.spec.priority <= namespaceObject.metadata.labels.most", "spec.priority"},

		{"object.metadata.labels.tier != 'web' || object.spec.priority > 1", finding.WholeObject},
		{"object.spec.priority > 1 || !object.spec.hostNetwork", finding.WholeObject},
		{"request.userInfo.username == 'admin'", finding.WholeObject},
		{"variables.loop", finding.WholeObject},
		{"false", finding.WholeObject},
		{"object.spec.(", finding.WholeObject},
	} {
		if got := blameOf(t, 0, tc.expression); got != tc.want {
			t.Errorf("%s: got %s, want %s", tc.expression, got, tc.want)
		}
	}
}

func TestTheValidationIsFoundIfTheEngineNamesNone(t *testing.T) {
	validations := []string{"object.metadata.name == 'shop'", "object.spec.priority > 1", "!object.spec.hostNetwork"}
	for index, want := range map[int]string{Any: "spec.priority", 2: "spec.hostNetwork"} {
		if got := blameOf(t, index, validations...); got != want {
			t.Errorf("%d: got %s, want %s", index, got, want)
		}
	}
}

func TestALongSearchEndsAtTheObject(t *testing.T) {
	const depth = 12
	var nested strings.Builder
	for i := range depth {
		fmt.Fprintf(&nested, "[1, 2, 3].all(v%d, ", i)
	}
	nested.WriteString("object.spec.priority > unknown" + strings.Repeat(")", depth))
	if got := blameOf(t, 0, nested.String()); got != finding.WholeObject {
		t.Errorf("got %s", got)
	}
}

func FuzzAnyExpressionIsBlamedOnSomething(f *testing.F) {
	for _, seed := range []string{"", "object.all(1, 2, 3, 4)", "dyn()", "[].map(x)", "{1: object}.a"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, expression string) {
		if blameOf(t, Any, expression) == "" && !strings.Contains(expression, "[") {
			t.Errorf("%q is blamed on nothing", expression)
		}
	})
}
