package cluster_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/predict/finding"
)

func rolloutWith(fields string) string {
	return fmt.Sprintf("{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: a}, spec: {selector: {matchLabels: {app: a}}, "+
		"template: {metadata: {labels: {app: a}}, spec: {containers: [{name: main, image: a}]}}, %s}}", fields)
}

func TestARolloutIsHeldToItsControllersRules(t *testing.T) {
	const services, nginx = "stableService: s, canaryService: c, ", "trafficRouting: {nginx: {stableIngress: i}"
	judge := compile(t)
	for strategy, want := range map[string]string{
		"canary: {maxSurge: 0%, maxUnavailable: 1}":                                                                      "",
		"canary: {maxSurge: 0%, maxUnavailable: 0}":                                                                      "canary.maxSurge",
		"canary: {steps: [{pause: {}}, {pause: {duration: 90}}, {pause: {duration: 1h30m}}, {plugin: {name: p}}]}":       "",
		"canary: {steps: [{setWeight: 0}, {pause: null}]}":                                                               "canary.steps[1]",
		"canary: {steps: [{setweight: 5}]}":                                                                              "canary.steps[0]",
		"canary: {scaleDownDelaySeconds: 30}":                                                                            "canary.scaleDownDelaySeconds",
		"canary: {dynamicStableScale: true}":                                                                             "canary.dynamicStableScale",
		"canary: {" + services + nginx + "}, dynamicStableScale: true}":                                                  "",
		"canary: {" + services + nginx + "}, dynamicStableScale: true, scaleDownDelaySeconds: 1}":                        "canary.dynamicStableScale",
		"canary: {" + services + nginx + ", maxTrafficWeight: 1000}, steps: [{setWeight: 500}]}":                         "",
		"canary: {trafficRouting: {istio: {destinationRule: {name: d}}}}":                                                "",
		"canary: {trafficRouting: {istio: {virtualService: {name: v}}}}":                                                 "canary.trafficRouting",
		"canary: {trafficRouting: {alb: {}}, pingPong: {pingService: i, pongService: o}}":                                "",
		"canary: {trafficRouting: {alb: {}}, pingPong: {pingService: i, pongService: i}}":                                "canary.pingPong",
		"canary: {trafficRouting: {plugins: {p: {}}, managedRoutes: [{name: r}]}, steps: [{setHeaderRoute: {name: r}}]}": "",
		"canary: {trafficRouting: {plugins: {p: {}}}, steps: [{setHeaderRoute: {name: r}}]}":                             "canary.steps[0].setHeaderRoute",
		"canary: {antiAffinity: {}}":                                                                                     "canary.antiAffinity",
		"canary: {antiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {}}}":                                   "",
		"blueGreen: {activeService: s, antiAffinity: {preferredDuringSchedulingIgnoredDuringExecution: {weight: 0}}}":    "blueGreen.antiAffinity",
		"blueGreen: {activeService: s, scaleDownDelayRevisionLimit: 10}":                                                 "",
		"blueGreen: {activeService: s, scaleDownDelayRevisionLimit: 11}":                                                 "blueGreen.scaleDownDelayRevisionLimit",
		"blueGreen: {}": "blueGreen.activeService",
	} {
		sound, given := rolloutWith("strategy: {canary: {}}"), rolloutWith("strategy: {"+strategy+"}")
		denied := func(before string) string {
			var fields []string
			for _, found := range judge.Judge(t.Context(), byArgo(t, change(t, before, given))).All() {
				if found.Result == finding.Deny {
					fields = append(fields, strings.TrimPrefix(found.Field, "spec.strategy."))
				}
			}
			return strings.Join(fields, " ")
		}
		if got := denied(sound); got != want {
			t.Errorf("%s: denied at %q, want %q", strategy, got, want)
		}
		if got := denied(given); got != "" {
			t.Errorf("%s: denied at %q, though the change leaves it alone", strategy, got)
		}
	}
}
