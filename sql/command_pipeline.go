package sql

// CreateStream is `CREATE [OR REPLACE] STREAM name (columns) USING kafka(arguments)`.
type CreateStream struct {
	At
	OrReplace bool
	Name      string
	// Source has constants for arguments, and the stream's columns as its Extend.
	Source *TableFunc
}

// CreatePipeline is `CREATE [OR REPLACE] PIPELINE name INTO table [WITHIN interval] [LATENESS interval] AS query
// [PARTITIONED BY chunk] [CLUSTERED BY columns]`.
type CreatePipeline struct {
	At
	OrReplace        bool
	Name             string
	Within, Lateness *Literal // nil, or an IntervalMillis
	Query            *Query
	Into             Insert // whose PartitionedBy may be nil
}

// RunPipeline is `RUN PIPELINE name [INTO table] [WITHIN interval] OVERWRITE ALL | WHERE condition [WITH stream AS (query), ...]`.
type RunPipeline struct {
	At
	Name    string
	Table   *Table   // nil for the pipeline's own
	Within  *Literal // nil for the pipeline's own
	Where   Expr     // nil for OVERWRITE ALL
	Sources []CTE
}

// AlterPipeline is `ALTER PIPELINE name SUSPEND | RESUME`.
type AlterPipeline struct {
	At
	Name    string
	Suspend bool
}

// DropPipeline is `DROP PIPELINE [IF EXISTS] name`.
type DropPipeline struct {
	At
	IfExists bool
	Name     string
}

// DropStream is `DROP STREAM [IF EXISTS] name`.
type DropStream DropPipeline

// ShowPipelines is `SHOW PIPELINES`.
type ShowPipelines struct{ At }

// ShowStreams is `SHOW STREAMS`.
type ShowStreams struct{ At }

func init() {
	commands["CREATE STREAM"] = (*parser).createStream
	commands["CREATE PIPELINE"] = (*parser).createPipeline
	commands["RUN PIPELINE"] = (*parser).runPipeline
	commands["ALTER PIPELINE"] = (*parser).alterPipeline
	commands["DROP PIPELINE"] = func(p *parser, start commandStart) Command {
		return &DropPipeline{At: start.At, IfExists: p.acceptPair("IF", "EXISTS"), Name: p.name()}
	}
	commands["DROP STREAM"] = func(p *parser, start commandStart) Command {
		return &DropStream{At: start.At, IfExists: p.acceptPair("IF", "EXISTS"), Name: p.name()}
	}
	commands["SHOW PIPELINES"] = func(_ *parser, start commandStart) Command { return &ShowPipelines{start.At} }
	commands["SHOW STREAMS"] = func(_ *parser, start commandStart) Command { return &ShowStreams{start.At} }
}

func (p *parser) createStream(start commandStart) Command {
	create := &CreateStream{At: start.At, OrReplace: start.orReplace, Name: p.name()}
	columns := parenthesized(p, p.columnDef)
	var err error
	if create.Source, err = p.externalSource(); err != nil || len(create.Source.Args) > 0 {
		// The parser's own message would quote what it found, which may be a password.
		invalid(p.tok.At, "syntax error: expected USING kafka(name => 'value', ...) and then the end, with each text in single quotes")
	}
	create.Source.Extend = columns
	return create
}

func (p *parser) createPipeline(start commandStart) Command {
	create := &CreatePipeline{At: start.At, OrReplace: start.orReplace, Name: p.name()}
	p.expect("INTO")
	create.Into = Insert{At: p.tok.At, Table: p.tableName()}
	create.Within, create.Lateness = p.lengthOfTime("WITHIN"), p.lengthOfTime("LATENESS")
	p.expect("AS")
	create.Query = p.query()
	if p.acceptPair("PARTITIONED", "BY") {
		create.Into.PartitionedBy = p.partitioning()
	}
	if p.acceptPair("CLUSTERED", "BY") {
		create.Into.ClusteredBy = list(p, p.clusterKey)
	}
	return create
}

// lengthOfTime reads a keyword and its interval, if they are there.
func (p *parser) lengthOfTime(keyword string) *Literal {
	if !p.accept(keyword) {
		return nil
	}
	at := p.tok.At
	length, is := p.expr().(*Literal)
	if !is || length.Kind != IntervalMillis || length.Int < 0 {
		invalid(at, "%s takes a length of time in days or less, such as INTERVAL '20' MINUTE", keyword)
	}
	return length
}

func (p *parser) runPipeline(start commandStart) Command {
	run := &RunPipeline{At: start.At, Name: p.name()}
	if p.accept("INTO") {
		run.Table = p.tableName()
	}
	switch run.Within = p.lengthOfTime("WITHIN"); {
	case p.acceptPair("OVERWRITE", "WHERE"):
		run.Where = p.expr()
	case !p.acceptPair("OVERWRITE", "ALL"):
		p.expected("OVERWRITE WHERE or OVERWRITE ALL")
	}
	if p.accept("WITH") {
		run.Sources = list(p, p.cte)
	}
	return run
}

func (p *parser) alterPipeline(start commandStart) Command {
	alter := &AlterPipeline{At: start.At, Name: p.name(), Suspend: p.accept("SUSPEND")}
	if !alter.Suspend && !p.accept("RESUME") {
		p.expected("SUSPEND or RESUME")
	}
	return alter
}

func (c *CreateStream) format(f *formatter) {
	f.write("CREATE ")
	f.writeIf(c.OrReplace, "OR REPLACE ")
	f.write("STREAM ", QuoteName(c.Name))
	each(f, " (", c.Source.Extend, f.columnDef, ")")
	f.write(" USING ")
	f.tableCall(c.Source)
}

func (c *CreatePipeline) format(f *formatter) {
	f.write("CREATE ")
	f.writeIf(c.OrReplace, "OR REPLACE ")
	f.write("PIPELINE ", QuoteName(c.Name), " INTO ")
	f.source(c.Into.Table)
	f.lengthOfTime(" WITHIN ", c.Within)
	f.lengthOfTime(" LATENESS ", c.Lateness)
	f.write(" AS ")
	f.query(c.Query)
	f.clause(" PARTITIONED BY ", c.Into.PartitionedBy)
	each(f, " CLUSTERED BY ", c.Into.ClusteredBy, f.expr, "")
}

func (f *formatter) lengthOfTime(keyword string, length *Literal) {
	if length != nil {
		f.clause(keyword, length)
	}
}

func (c *RunPipeline) format(f *formatter) {
	f.write("RUN PIPELINE ", QuoteName(c.Name))
	if c.Table != nil {
		f.write(" INTO ")
		f.source(c.Table)
	}
	f.lengthOfTime(" WITHIN ", c.Within)
	f.writeIf(c.Where == nil, " OVERWRITE ALL")
	f.clause(" OVERWRITE WHERE ", c.Where)
	each(f, " WITH ", c.Sources, func(source CTE) {
		f.write(QuoteName(source.Name))
		each(f, " (", source.Columns, f.name, ")")
		f.write(" AS ")
		f.body(source.Query)
	}, "")
}

func (c *AlterPipeline) format(f *formatter) {
	f.write("ALTER PIPELINE ", QuoteName(c.Name))
	f.writeIf(c.Suspend, " SUSPEND")
	f.writeIf(!c.Suspend, " RESUME")
}

func (c *DropPipeline) format(f *formatter) {
	f.write("DROP PIPELINE ")
	f.writeIf(c.IfExists, "IF EXISTS ")
	f.write(QuoteName(c.Name))
}

func (c *DropStream) format(f *formatter) {
	f.write("DROP STREAM ")
	f.writeIf(c.IfExists, "IF EXISTS ")
	f.write(QuoteName(c.Name))
}

func (*ShowPipelines) format(f *formatter) { f.write("SHOW PIPELINES") }

func (*ShowStreams) format(f *formatter) { f.write("SHOW STREAMS") }
