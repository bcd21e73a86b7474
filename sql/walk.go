package sql

// Walk calls visit for e and then, if visit returned true, walks each expression directly inside e, those of
// FILTER, ORDER BY and OVER included. It skips nil, and does not enter a subquery's Query, which is another scope.
func Walk(e Expr, visit func(Expr) bool) {
	if e == nil || !visit(e) {
		return
	}
	switch e := e.(type) {
	case *Call:
		walkLists(e.Args, e.OrderBy, visit)
		Walk(e.Filter, visit)
		if w := e.Over; w != nil {
			walkLists(w.PartitionBy, w.OrderBy, visit)
			if w.Frame != nil {
				Walk(w.Frame.Start.Offset, visit)
				Walk(w.Frame.End.Offset, visit)
			}
		}
	case *Case:
		Walk(e.Operand, visit)
		for _, when := range e.Whens {
			Walk(when.If, visit)
			Walk(when.Then, visit)
		}
		Walk(e.Else, visit)
	case *Cast:
		Walk(e.Expr, visit)
	case *Subquery:
		Walk(e.Left, visit)
	}
}

func walkLists(exprs []Expr, keys []Order, visit func(Expr) bool) {
	for _, e := range exprs {
		Walk(e, visit)
	}
	for _, key := range keys {
		Walk(key.Expr, visit)
	}
}
