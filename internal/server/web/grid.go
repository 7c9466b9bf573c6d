package web

import (
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/checks/runner"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
)

const (
	appsPerPage = 100
	// changesPerCell are the worst of a cell's open changes. The repository's checks have the rest.
	changesPerCell = 3
)

// grid has a row for each repository and a column for each cluster.
type grid struct {
	Clusters []gridColumn
	Rows     []gridRow
	// Apps counts those that the filters leave. The others count apps before the filter for red.
	Apps, Sound, RedBranches, RedChanges int
	Filter, Show, Next                   string
}

type gridColumn struct {
	Name string
	// Audit is the page of the cluster's last audit, if there is one that the visitor may read.
	Audit string
}

type gridRow struct {
	Repo github.Repo
	// Cells follow the columns, and are nil where the app is not on the cluster.
	Cells []*gridCell
}

// App is the repository's name without its prefix.
func (r gridRow) App() string { return strings.TrimPrefix(r.Repo.Name, "gitops-") }

type gridCell struct {
	runner.Cell
	// More counts the open changes that are left out.
	More int
}

// app is the cells of one repository.
type app []runner.Cell

func (a app) key() string { return a[0].Repo.Key() }

func isRed(seen runner.Seen) bool { return seen.Verdict != "" && seen.Verdict.Blocks() }

func (a app) hasRedBranch() bool {
	return slices.ContainsFunc(a, func(cell runner.Cell) bool { return isRed(cell.Branch) })
}

func (a app) hasRedChange() bool {
	return slices.ContainsFunc(a, func(cell runner.Cell) bool { return slices.ContainsFunc(cell.Open, isRed) })
}

func (a app) isKnown() bool {
	return slices.ContainsFunc(a, func(cell runner.Cell) bool { return cell.Branch.Verdict != "" })
}

// appsOf groups cells that are in order of repository.
func appsOf(cells []runner.Cell) (apps []app) {
	for from, i := 0, 1; i <= len(cells); i++ {
		if i == len(cells) || !strings.EqualFold(cells[i].Repo.Name, cells[from].Repo.Name) ||
			!strings.EqualFold(cells[i].Repo.Owner, cells[from].Repo.Owner) {
			apps, from = append(apps, cells[from:i]), i
		}
	}
	return apps
}

// layOut counts all apps, and draws a page of those to show, from one on. It returns where the next page starts.
func layOut(apps []app, show, from string) (g grid, next string) {
	var shown []app
	for _, each := range apps {
		branch, change := each.hasRedBranch(), each.hasRedChange()
		if branch {
			g.RedBranches++
		} else if each.isKnown() {
			g.Sound++
		}
		if change {
			g.RedChanges++
		}
		if show == "" || branch && show != "red-change" || change && show != "red-branch" {
			shown = append(shown, each)
		}
	}
	g.Apps, g.Show = len(shown), show
	first, _ := slices.BinarySearchFunc(shown, from, func(a app, key string) int { return strings.Compare(a.key(), key) })
	if shown = shown[first:]; len(shown) > appsPerPage {
		shown, next = shown[:appsPerPage], shown[appsPerPage].key()
	}
	g.draw(shown)
	return g, next
}

func (g *grid) draw(apps []app) {
	var clusters []string
	for _, cell := range slices.Concat(apps...) {
		clusters = append(clusters, cell.Cluster)
	}
	slices.Sort(clusters)
	clusters = slices.Compact(clusters)
	for _, cluster := range clusters {
		g.Clusters = append(g.Clusters, gridColumn{Name: cluster})
	}
	for _, each := range apps {
		row := gridRow{Repo: each[0].Repo, Cells: make([]*gridCell, len(clusters))}
		for _, cell := range each {
			column, _ := slices.BinarySearch(clusters, cell.Cluster)
			more := max(len(cell.Open)-changesPerCell, 0)
			cell.Open = cell.Open[:len(cell.Open)-more]
			row.Cells[column] = &gridCell{cell, more}
		}
		g.Rows = append(g.Rows, row)
	}
}
