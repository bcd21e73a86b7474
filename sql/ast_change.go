package sql

// Change is what a statement writes: an *Insert or *Export of its query's rows or, with no query,
// a *Modify, *Purge, *Restore or *Clone.
type Change interface {
	Node
	change()
}

// Insert is `INSERT INTO table` or `REPLACE INTO table OVERWRITE ...`.
type Insert struct {
	At
	Table   *Table
	Replace bool
	Where   Expr // of OVERWRITE WHERE; nil for OVERWRITE ALL
	// PartitionedBy is a call of FLOOR or TIME_FLOOR, or a String literal, which a bare word such as DAY becomes too.
	PartitionedBy Expr
	ClusteredBy   []Expr
}

// Export is `INSERT INTO EXTERN(destination(...)) AS format`.
type Export struct {
	At
	Destination *TableFunc
	Format      string // upper case
}

// Restore is `RESTORE TABLE table AS OF time`.
type Restore struct {
	At
	Table *Table
	AsOf  Expr
}

// Clone is `CREATE TABLE table CLONE source`.
type Clone struct {
	At
	Table, Source *Table
}

func (*Insert) change()  {}
func (*Export) change()  {}
func (*Restore) change() {}
func (*Clone) change()   {}
