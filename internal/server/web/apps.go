package web

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/checks/policyimpact"
	"github.com/signalbox-dev/signalbox/checks/runner"
	"github.com/signalbox-dev/signalbox/internal/access/authz"
	"github.com/signalbox-dev/signalbox/internal/predict"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
)

const appsPerPage = 100

// grid has a row for each repository and a column for each cluster.
type grid struct {
	Clusters                      []gridColumn
	Rows                          []gridRow
	Apps, Passed, Warned, Blocked int
	Filter, Next                  string
}

type gridColumn struct {
	Name string
	// Audit is the page of the cluster's last audit, if there is one that the visitor may read.
	Audit string
}

type gridRow struct {
	Repository, App string
	// Cells follow the columns, and are nil where the app is not on the cluster.
	Cells []*runner.Cell
}

func showApps(ctx context.Context, v *visit) (reply, error) {
	viewer, err := v.viewer(ctx)
	if err != nil {
		return reply{}, err
	}
	cells, err := v.reports.Grid(ctx, predict.Name)
	if err != nil {
		return reply{}, err
	}
	filter := v.param("filter")
	cells = slices.DeleteFunc(cells, func(cell runner.Cell) bool {
		repository := cell.Run.Repo.Key()
		return !viewer.MayRead(repository) || !strings.Contains(repository, strings.ToLower(filter))
	})
	g, next := layOut(cells, v.param("continue"))
	g.Filter, g.Next = filter, v.nextPage(next)
	for i := range g.Clusters {
		if g.Clusters[i].Audit, err = v.auditOfColumn(ctx, g, i); err != nil {
			return reply{}, err
		}
	}
	return page("apps", "Apps", g), nil
}

// layOut counts all cells, and draws a page of repositories from one on. It returns where the next page starts.
func layOut(cells []runner.Cell, from string) (g grid, next string) {
	byRepository := map[string][]runner.Cell{}
	for _, cell := range cells {
		byRepository[cell.Run.Repo.Key()] = append(byRepository[cell.Run.Repo.Key()], cell)
		switch {
		case cell.Verdict.Blocks():
			g.Blocked++
		case cell.Verdict == report.Warn:
			g.Warned++
		case cell.Verdict == report.Pass:
			g.Passed++
		}
	}
	g.Apps = len(byRepository)
	repositories := slices.Sorted(maps.Keys(byRepository))
	first, _ := slices.BinarySearch(repositories, from)
	if repositories = repositories[first:]; len(repositories) > appsPerPage {
		repositories, next = repositories[:appsPerPage], repositories[appsPerPage]
	}
	var clusters []string
	for _, repository := range repositories {
		for _, cell := range byRepository[repository] {
			clusters = append(clusters, cell.Cluster)
		}
	}
	slices.Sort(clusters)
	clusters = slices.Compact(clusters)
	for _, cluster := range clusters {
		g.Clusters = append(g.Clusters, gridColumn{Name: cluster})
	}
	for _, repository := range repositories {
		repo := byRepository[repository][0].Run.Repo
		row := gridRow{
			Repository: repo.String(), App: strings.TrimPrefix(repo.Name, "gitops-"), Cells: make([]*runner.Cell, len(clusters)),
		}
		for _, cell := range byRepository[repository] {
			column, _ := slices.BinarySearch(clusters, cell.Cluster)
			row.Cells[column] = &cell
		}
		g.Rows = append(g.Rows, row)
	}
	return g, next
}

// auditOfColumn takes the cluster to belong to the owner of the first app on it.
func (v *visit) auditOfColumn(ctx context.Context, g grid, column int) (string, error) {
	row := slices.IndexFunc(g.Rows, func(row gridRow) bool { return row.Cells[column] != nil })
	owner, cluster := g.Rows[row].Cells[column].Run.Repo.Owner, g.Clusters[column].Name
	if !v.grants.Allows(authz.ReadBundle(owner, cluster)) {
		return "", nil
	}
	if audited, err := policyimpact.Audited(ctx, v.Store, owner, cluster); !audited {
		return "", err
	}
	return pathTo("clusters", owner, cluster), nil
}

type clusterPage struct {
	Audit   policyimpact.Audit
	Reports []repositoryReport
	Hidden  int
}

func showCluster(ctx context.Context, v *visit) (reply, error) {
	viewer, err := v.viewer(ctx)
	if err != nil {
		return reply{}, err
	}
	cluster := v.request.PathValue("cluster")
	audit, hidden, err := viewer.Audit(ctx, v.request.PathValue("owner"), cluster)
	return page("cluster", "Audit of "+cluster, clusterPage{audit, blockingFirst(audit.Repositories), hidden}), err
}
