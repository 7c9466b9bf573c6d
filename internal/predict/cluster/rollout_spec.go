package cluster

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
)

// Argo Rollouts has no webhook. The API server stores a Rollout that its controller then refuses as InvalidSpec.

// fault is something wrong at a field.
type fault struct {
	field, message string
	// onUpdates says that only new pods in the place of old ones meet it.
	onUpdates bool
}

// faults gathers those of one part of an object.
type faults struct {
	found     *[]fault
	field     string
	onUpdates bool
}

func (f faults) at(field string) faults { return faults{f.found, f.field + "." + field, f.onUpdates} }
func (f faults) whenUpdated() faults    { return faults{f.found, f.field, true} }

func (f faults) when(isWrong bool, format string, args ...any) {
	if isWrong {
		*f.found = append(*f.found, fault{f.field, fmt.Sprintf(format, args...), f.onUpdates})
	}
}

func numberIn(fields map[string]any, name string, otherwise int64) int64 {
	if number, isSet := fields[name].(int64); isSet {
		return number
	}
	return otherwise
}

// present returns those of the names that have a value.
func present(fields map[string]any, names ...string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return fields[name] == nil })
}

// checkRolloutSpec finds what is wrong with a Rollout whatever else the cluster holds.
func checkRolloutSpec(f faults, spec map[string]any) {
	if spec["workloadRef"] != nil {
		hasPods := len(manifest.Maps(spec, "template", "spec", "containers")) > 0
		f.at("template").when(hasPods, "is set beside workloadRef; keep one")
	} else {
		selector := manifest.Map(spec, "selector")
		isEmpty := len(manifest.Map(selector, "matchLabels"))+len(manifest.Maps(selector, "matchExpressions")) == 0
		f.at("selector").when(isEmpty, "is missing or empty; give it the pods' labels")
	}
	deadline := numberIn(spec, "progressDeadlineSeconds", 600)
	f.at("minReadySeconds").when(numberIn(spec, "minReadySeconds", 0) >= deadline,
		"is not below progressDeadlineSeconds, which is %d; raise that", deadline)
	strategy, f := manifest.Map(spec, "strategy"), f.at("strategy")
	switch kinds := present(strategy, "canary", "blueGreen"); {
	case len(kinds) != 1:
		f.when(true, "needs exactly one of canary and blueGreen; for a rolling update, write canary: {}")
	case kinds[0] == "canary":
		checkCanary(f.at("canary"), manifest.Map(strategy, "canary"))
	default:
		blueGreen, f := manifest.Map(strategy, "blueGreen"), f.at("blueGreen")
		active, preview := manifest.String(blueGreen, "activeService"), manifest.String(blueGreen, "previewService")
		f.at("activeService").when(active == preview,
			"is missing, or the same as previewService; give each a Service of its own")
		history := numberIn(spec, "revisionHistoryLimit", 10)
		f.at("scaleDownDelayRevisionLimit").when(numberIn(blueGreen, "scaleDownDelayRevisionLimit", 0) > history,
			"is above revisionHistoryLimit, which is %d; raise that", history)
		checkAntiAffinity(f, blueGreen)
	}
}

func checkAntiAffinity(f faults, strategy map[string]any) {
	const preferred = "preferredDuringSchedulingIgnoredDuringExecution"
	const required = "requiredDuringSchedulingIgnoredDuringExecution"
	if affinity := manifest.Map(strategy, "antiAffinity"); affinity != nil {
		f, weight := f.at("antiAffinity"), numberIn(manifest.Map(affinity, preferred), "weight", 0)
		f.when(len(present(affinity, preferred, required)) != 1, "needs exactly one of %s and %s", preferred, required)
		f.when(affinity[preferred] != nil && (weight < 1 || weight > 100), "needs a weight from 1 to 100")
	}
}

func checkCanary(f faults, canary map[string]any) {
	isZero := func(name string) bool { return strings.TrimSuffix(fmt.Sprint(canary[name]), "%") == "0" }
	f.at("maxSurge").when(isZero("maxSurge") && isZero("maxUnavailable"), "is 0, and so is maxUnavailable; raise one")
	stable, trial := manifest.String(canary, "stableService"), manifest.String(canary, "canaryService")
	f.at("canaryService").when(trial != "" && trial == stable, "is the same as stableService; give each its own Service")
	routing, pingPong := manifest.Map(canary, "trafficRouting"), manifest.Map(canary, "pingPong")
	ping, pong := manifest.String(pingPong, "pingService"), manifest.String(pingPong, "pongService")
	f.at("pingPong").when(pingPong != nil && (ping == "" || pong == "" || ping == pong), "needs two different Services")
	splitsByService := len(present(routing, "smi", "apisix", "ambassador", "nginx", "appMesh", "traefik")) > 0 ||
		pingPong == nil && (routing["alb"] != nil ||
			routing["istio"] != nil && manifest.Field(routing, "istio", "destinationRule") == nil)
	f.at("trafficRouting").when(splitsByService && (stable == "" || trial == ""),
		"needs a stableService and a canaryService; add them")
	delays, isDynamic := canary["scaleDownDelaySeconds"] != nil, canary["dynamicStableScale"] == true
	f.at("scaleDownDelaySeconds").when(delays && routing == nil, needsRouting)
	f.at("dynamicStableScale").when(isDynamic && routing == nil, needsRouting)
	f.at("dynamicStableScale").when(isDynamic && delays, "cannot be used with scaleDownDelaySeconds; keep one")
	checkAntiAffinity(f, canary)
	steps, _ := canary["steps"].([]any)
	for i, step := range steps {
		fields, _ := step.(map[string]any)
		checkStep(f.at(fmt.Sprintf("steps[%d]", i)), fields, routing)
	}
}

const needsRouting = "needs trafficRouting; add that, or remove this"

func checkStep(f faults, step, routing map[string]any) {
	exclusive := present(step, "setWeight", "pause", "experiment", "analysis")
	routed := present(step, "setCanaryScale", "setHeaderRoute", "setMirrorRoute")
	f.when(len(exclusive) > 1, "has %s; make a step of each", strings.Join(exclusive, " and "))
	f.when(len(exclusive)+len(routed) == 0 && step["plugin"] == nil,
		"does nothing; correct its spelling, or write pause: {} for a pause with no end")
	weight, most := numberIn(step, "setWeight", 0), numberIn(routing, "maxTrafficWeight", 100)
	f.at("setWeight").when(weight < 0 || weight > most, "must be from 0 to %d", most)
	if duration := manifest.Field(step, "pause", "duration"); duration != nil {
		f.at("pause.duration").when(!isDuration(fmt.Sprint(duration)), "is no duration; write it in s, m or h")
	}
	for _, action := range routed {
		f.at(action).when(routing == nil, needsRouting)
		name := manifest.String(step, action, "name")
		isManaged := slices.ContainsFunc(manifest.Maps(routing, "managedRoutes"), func(route map[string]any) bool {
			return route["name"] == name
		})
		f.at(action).when(routing != nil && action != "setCanaryScale" && !isManaged,
			"names a route that is not in trafficRouting.managedRoutes; add it there")
	}
}

// isDuration holds for seconds, and for what Go reads as a duration.
func isDuration(text string) bool {
	if seconds, err := strconv.ParseInt(text, 10, 32); err == nil {
		return seconds >= 0
	}
	duration, err := time.ParseDuration(text)
	return err == nil && duration >= 0
}
