package report

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/text/escape"
)

// object is a JSON object. SARIF nests deeply and we only ever write it.
type object = map[string]any

func (r Report) sarif(style Style) object {
	rules, results := []object{}, []object{}
	ruleIndex := map[string]int{}
	for _, row := range r.rowsIn(style.Dir) {
		id := cmp.Or(joinNonEmpty("/", row.Policy, row.Rule), "signalbox")
		if _, known := ruleIndex[id]; !known {
			ruleIndex[id] = len(rules)
			rules = append(rules, object{"id": id, "shortDescription": sarifText(cmp.Or(row.policyAndRule(), id))})
		}
		result := row.sarifResult()
		result["ruleId"], result["ruleIndex"] = id, ruleIndex[id]
		results = append(results, result)
	}
	driver := object{"name": "signalbox", "informationUri": "https://github.com/signalbox-dev/signalbox", "rules": rules}
	if style.Version != "" {
		driver["version"] = style.Version
	}
	notifications := []object{}
	for _, remark := range r.remarks() {
		notifications = append(notifications, object{"level": "note", "message": sarifText(remark)})
	}
	return object{
		"$schema": "https://json.schemastore.org/sarif-2.1.0.json",
		"version": "2.1.0",
		"runs": []object{{
			"tool":    object{"driver": driver},
			"results": results,
			"invocations": []object{{
				"executionSuccessful": r.Verdict.known() != Error, "toolExecutionNotifications": notifications,
			}},
			"properties": object{"verdict": r.Verdict},
		}},
	}
}

func (r row) sarifResult() object {
	level := "warning"
	if r.blocks {
		level = "error"
	}
	message := joinNonEmpty(": ", joinNonEmpty(" in ", r.subject(), r.environment.Name), r.Message)
	if r.Result != finding.Deny && r.Result != finding.Warn {
		message = capitalize(r.label()) + ": " + message
	}
	// The message is left out of the identity: it may quote a value that each release changes.
	place := []string{r.environment.Name, r.Policy, r.Rule, r.Namespace, r.subject()}
	identity := sha256.Sum256(fmt.Appendf(nil, "%q", place))
	result := object{
		"level":               level,
		"message":             sarifText(message),
		"locations":           []object{r.sarifLocation()},
		"partialFingerprints": object{"signalbox/v1": fmt.Sprintf("%x", identity[:16])},
		"properties":          object{"environment": r.environment.Name, "result": r.Result},
	}
	switch r.Status {
	case finding.New:
		result["baselineState"] = "new"
	case finding.Existing:
		result["baselineState"] = "unchanged"
	}
	return result
}

// sarifLocation falls back on the environment's name, as GitHub refuses a result without a path.
func (r row) sarifLocation() object {
	path := cmp.Or(r.File, r.environment.Name, ".")
	uri := url.URL{Path: filepath.ToSlash(path)}
	if filepath.IsAbs(path) {
		uri.Scheme = "file"
	}
	physical := object{"artifactLocation": object{"uri": uri.String()}}
	if r.File != "" {
		physical["region"] = object{"startLine": max(r.Line, 1)}
	}
	location := object{"physicalLocation": physical}
	if r.Resource != "" {
		location["logicalLocations"] = []object{{
			"name": r.Resource, "kind": "resource",
			"fullyQualifiedName": joinNonEmpty("/", r.environment.Name, r.Namespace, r.Resource),
		}}
	}
	return location
}

// sarifText breaks up [text](target), which is a link even in SARIF's plain text.
func sarifText(text string) object {
	return object{"text": strings.ReplaceAll(escape.Line(text), "](", "] (")}
}
