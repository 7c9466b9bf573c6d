package appset

import (
	"maps"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// secretTypeLabel is on every cluster's Secret, and selecting by it leaves out the local cluster.
const secretTypeLabel = "argocd.argoproj.io/secret-type"

func (e *expansion) clusters(spec map[string]any) ([]parameters, error) {
	clusters, err := e.selectClusters(manifest.Map(spec, "selector"))
	if err != nil {
		return nil, err
	}
	if len(clusters) == 0 {
		const reason = "the clusters generator matches none of the cluster Secrets in the repository, and Argo CD may have " +
			"others; list the clusters and their labels under clusters in .signalbox.yaml"
		return []parameters{e.unknown(spec, reason)}, nil
	}
	var sets []parameters
	var all []any
	for _, cluster := range clusters {
		metadata := map[string]any{}
		for field, pairs := range map[string]map[string]string{"labels": cluster.Labels, "annotations": cluster.Annotations} {
			for key, value := range pairs {
				manifest.Set(metadata, value, field, key)
			}
		}
		set := e.shape(map[string]any{
			"name": cluster.Name, "nameNormalized": normalize(cluster.Name), "server": cluster.Server,
			"project": cluster.Project, "metadata": metadata,
		})
		if err := e.addValues(set, spec); err != nil {
			return nil, err
		}
		sets, all = append(sets, set), append(all, set)
	}
	e.output.GuessedClusters = e.output.GuessedClusters || len(e.Clusters) == 0
	if spec["flatList"] == true {
		return []parameters{{"clusters": all}}, nil
	}
	if len(e.Clusters) == 0 {
		sets = append(sets, e.unknown(spec, ""))
	}
	return sets, nil
}

func (e *expansion) selectClusters(selector map[string]any) ([]render.ArgoCluster, error) {
	selects, err := newSelector(selector)
	if err != nil {
		return nil, err
	}
	var clusters []render.ArgoCluster
	for _, cluster := range e.Clusters {
		labels := map[string]string{secretTypeLabel: "cluster"}
		maps.Copy(labels, cluster.Labels)
		if cluster.Labels = labels; selects(labels) {
			clusters = append(clusters, cluster)
		}
	}
	if len(manifest.Map(selector, "matchLabels"))+len(manifest.Maps(selector, "matchExpressions")) > 0 {
		return clusters, nil
	}
	if !slices.ContainsFunc(clusters, func(c render.ArgoCluster) bool { return c.Server == render.InClusterServer }) {
		clusters = append(clusters, render.ArgoCluster{Name: render.InCluster, Server: render.InClusterServer})
	}
	return clusters, nil
}
