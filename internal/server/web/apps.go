package web

import (
	"context"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/checks/policyimpact"
	"github.com/signalbox-dev/signalbox/internal/access/authz"
	"github.com/signalbox-dev/signalbox/internal/predict"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

func showApps(ctx context.Context, v *visit) (reply, error) {
	viewer, err := v.viewer(ctx)
	if err != nil {
		return reply{}, err
	}
	cells, err := v.reports.Grid(ctx, predict.Name)
	if err != nil {
		return reply{}, err
	}
	filter, show := v.param("filter"), v.param("show")
	if !slices.Contains([]string{"", "red", "red-branch", "red-change"}, show) {
		return reply{}, resource.Invalidf("show must be red, red-branch or red-change")
	}
	apps := slices.DeleteFunc(appsOf(cells), func(a app) bool {
		return !strings.Contains(a.key(), strings.ToLower(filter)) || !viewer.MayRead(a.key())
	})
	g, next := layOut(apps, show, v.param("continue"))
	g.Filter, g.Next = filter, v.nextPage(next)
	for i := range g.Clusters {
		if g.Clusters[i].Audit, err = v.auditOfColumn(ctx, g, i); err != nil {
			return reply{}, err
		}
	}
	return page("apps", "Apps", g), nil
}

// auditOfColumn takes the cluster to belong to the owner of the first app on it.
func (v *visit) auditOfColumn(ctx context.Context, g grid, column int) (string, error) {
	row := slices.IndexFunc(g.Rows, func(row gridRow) bool { return row.Cells[column] != nil })
	owner, cluster := g.Rows[row].Repo.Owner, g.Clusters[column].Name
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
