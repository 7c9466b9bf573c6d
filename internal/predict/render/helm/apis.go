package helm

import (
	"bytes"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

const apisField = "APIVersions"

// asksForAPIs reports whether anything that can run as a template names the list of APIs; through
// tpl, that includes files and values. Most charts do not, and need not wait for the cluster's CRDs.
func asksForAPIs(request render.HelmRequest, top *chart.Chart) bool {
	inLayer := func(layer render.Values) bool { return bytes.Contains(layer.Data, []byte(apisField)) }
	inParameter := func(p render.Parameter) bool { return strings.Contains(p.Assignment, apisField) }
	return namesAPIs(top) || slices.ContainsFunc(slices.Concat(request.Values, request.ChartValues), inLayer) ||
		slices.ContainsFunc(request.Parameters, inParameter)
}

func namesAPIs(c *chart.Chart) bool {
	inFile := func(file *common.File) bool { return bytes.Contains(file.Data, []byte(apisField)) }
	return slices.ContainsFunc(c.Raw, inFile) || slices.ContainsFunc(c.Dependencies(), namesAPIs)
}
