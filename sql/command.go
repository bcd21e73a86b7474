package sql

// Command is a statement that defines or describes something, and neither returns nor stores a query's rows.
// Each family has a file, command_*.go, with its trees, parsers and printers.
type Command interface {
	Node
	format(*formatter)
}

// commandStart is what a command's parser is told of the words that led to it.
type commandStart struct {
	At
	orReplace bool // after CREATE
}

// commands holds parsers by their first one or two words, such as "DESCRIBE" or "CREATE RULE".
var commands = map[string]func(*parser, commandStart) Command{}

// command reads a command, if one begins here.
func (p *parser) command() Command {
	start, ahead := commandStart{At: p.tok.At}, *p
	words := ahead.tok.key
	if ahead.advance(); words == "CREATE" {
		start.orReplace = ahead.acceptPair("OR", "REPLACE")
	}
	parse := commands[words+" "+ahead.tok.key]
	if parse != nil {
		ahead.advance()
	} else if parse = commands[words]; parse == nil {
		return nil
	}
	*p = ahead
	return parse(p, start)
}
