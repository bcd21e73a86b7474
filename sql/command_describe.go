package sql

// Describe is `DESCRIBE [TABLE] table`, also written DESC.
type Describe struct {
	At
	Table *Table
}

func init() {
	for _, word := range []string{"DESCRIBE", "DESC"} {
		commands[word] = func(p *parser, start commandStart) Command {
			if next := p.peek(); next.isName() {
				p.accept("TABLE")
			}
			return &Describe{At: start.At, Table: p.tableName()}
		}
	}
}

func (d *Describe) format(f *formatter) {
	f.write("DESCRIBE ")
	f.source(d.Table)
}
