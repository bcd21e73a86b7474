package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"

	"github.com/alecthomas/kong"
	"golang.org/x/term"

	"github.com/ogham-db/ogham/internal/types"
)

// collection is a list of things under /api/v1, and the fields that a table of them shows.
type collection struct {
	path, fields string
}

type object = map[string]any

// Tenants is "ogham tenant".
type Tenants struct {
	Add    addTenant    `cmd:"" help:"Create a tenant."`
	List   listThings   `cmd:"" help:"List the tenants."`
	Delete deleteTenant `cmd:"" help:"Delete a tenant and all its data, for good."`
}

// Users is "ogham user".
type Users struct {
	Set    setUser     `cmd:"" help:"Create a user, or change its roles or password."`
	List   listThings  `cmd:"" help:"List the users."`
	Delete deleteThing `cmd:"" help:"Delete a user."`
}

// Roles is "ogham role".
type Roles struct {
	Set    setRole     `cmd:"" help:"Create or replace a role."`
	List   listThings  `cmd:"" help:"List the roles."`
	Delete deleteThing `cmd:"" help:"Delete a role, and take it from its holders."`
}

// Keys is "ogham key".
type Keys struct {
	Add    addKey      `cmd:"" help:"Make an API key, and print it once."`
	List   listThings  `cmd:"" help:"List the keys."`
	Delete deleteThing `cmd:"" help:"Revoke a key."`
}

func collectionOf(command *kong.Context) collection {
	name := command.Selected().Parent.Name
	return collection{name + "s", map[string]string{
		"tenant": "name created", "user": "name roles hasPassword created", "key": "name roles expires created",
		"role": "name admin external monitor operator grants",
	}[name]}
}

func (c Connection) manage(ctx context.Context, method, path, name string, body, result any) error {
	server, err := c.open()
	if err != nil {
		return err
	}
	return server.Manage(ctx, method, path, name, body, result)
}

func printObjects(console Console, fields string, objects ...object) error {
	var headings []heading
	for field := range strings.FieldsSeq(fields) {
		headings = append(headings, heading{name: field})
	}
	t := newTable(console.Out, headings...)
	for _, item := range objects {
		cells := make([]string, len(headings))
		for i, h := range headings {
			if text, isText := item[h.name].(string); isText {
				cells[i] = text
			} else if item[h.name] != nil {
				cells[i] = string(types.AppendJSON(nil, item[h.name]))
			}
		}
		t.add(cells...)
	}
	return t.flush()
}

type listThings struct{ Connection }

func (c *listThings) Run(ctx context.Context, console Console, command *kong.Context) error {
	var all []object
	of := collectionOf(command)
	if err := c.manage(ctx, http.MethodGet, of.path, "", nil, &all); err != nil {
		return err
	}
	return printObjects(console, of.fields, all...)
}

// named is what every command on one thing takes.
type named struct {
	Name string `arg:"" help:"Its name."`
	Connection
}

type deleteThing struct {
	Thing named `embed:""`
}

func (c *deleteThing) Run(ctx context.Context, command *kong.Context) error {
	return c.Thing.manage(ctx, http.MethodDelete, collectionOf(command).path, c.Thing.Name, nil, new(object))
}

type deleteTenant struct {
	Thing named `embed:""`
	Yes   bool  `help:"Confirm that its tables, users and everything else may go." required:"" env:"-"`
}

func (c *deleteTenant) Run(ctx context.Context, command *kong.Context) error {
	return (&deleteThing{c.Thing}).Run(ctx, command)
}

// add makes or changes a thing, and says so if that ends access without credentials.
func (c named) add(ctx context.Context, console Console, path string, body object) (reply object, err error) {
	var before struct{ Required bool }
	if err = c.manage(ctx, http.MethodGet, "sign-in", "", nil, &before); err == nil {
		err = c.manage(ctx, http.MethodPost, path, c.Name, body, &reply)
	}
	if err == nil && !before.Required {
		fmt.Fprintln(console.Err, "From now on every request needs credentials. The operator's token is in the file admin-token in the server's data folder.")
	}
	return reply, err
}

type addTenant struct {
	Thing named `embed:""`
}

func (c *addTenant) Run(ctx context.Context, console Console) error {
	_, err := c.Thing.add(ctx, console, "tenants", nil)
	return err
}

type setUser struct {
	Thing    named    `embed:""`
	Role     []string `help:"All the roles that it is to have, such as reader, ingester, admin or external." env:"-"`
	Password bool     `help:"Ask for a new password, or read it from standard input." env:"-"`
}

func (c *setUser) Run(ctx context.Context, console Console) (err error) {
	body := object{"roles": c.Role}
	if c.Password {
		if body["password"], err = console.readPassword(); err != nil {
			return err
		}
	}
	_, err = c.Thing.add(ctx, console, "users", body)
	return err
}

func (c Console) readPassword() (string, error) {
	if !isTerminal(c.In) {
		line, err := bufio.NewReader(c.In).ReadString('\n')
		if errors.Is(err, io.EOF) {
			err = nil
		}
		return strings.TrimPrefix(strings.TrimRight(line, "\r\n"), "\uFEFF"), err
	}
	fmt.Fprint(c.Err, "New password: ")
	defer fmt.Fprintln(c.Err)
	typed, err := term.ReadPassword(int(c.In.(*os.File).Fd()))
	return string(typed), err
}

type addKey struct {
	Thing   named    `embed:""`
	Role    []string `help:"Its roles, such as ingester, reader or admin." required:"" env:"-"`
	Expires string   `help:"A period such as P90D, or a time. The default is never." env:"-" placeholder:"WHEN"`
}

func (c *addKey) Run(ctx context.Context, console Console) error {
	reply, err := c.Thing.add(ctx, console, "keys", object{"roles": c.Role, "expires": c.Expires})
	if err == nil {
		_, err = fmt.Fprintln(console.Out, printable(fmt.Sprint(reply["token"])))
	}
	return err
}

type setRole struct {
	Thing    named    `embed:""`
	Read     []string `help:"A regular expression for tables that it may query." env:"-" sep:"none" placeholder:"PATTERN"`
	Filter   string   `help:"A SQL condition for the rows of those tables that it may see." env:"-" placeholder:"SQL"`
	Write    []string `help:"A regular expression for tables that it may add rows to." env:"-" sep:"none" placeholder:"PATTERN"`
	External bool     `help:"It may have the server read other systems." env:"-"`
	Admin    bool     `help:"It administers the tenant." env:"-"`
}

func (c *setRole) Run(ctx context.Context) error {
	if c.Filter != "" && len(c.Read) == 0 {
		return usageError("--filter limits the tables of --read, and there are none")
	}
	var grants []object
	for _, tables := range c.Read {
		grants = append(grants, object{"tables": tables, "read": true, "filter": c.Filter})
	}
	for _, tables := range c.Write {
		grants = append(grants, object{"tables": tables, "write": true})
	}
	return c.Thing.manage(ctx, http.MethodPost, "roles", c.Thing.Name, object{"grants": grants, "external": c.External, "admin": c.Admin}, new(object))
}

// WhoAmI is "ogham whoami".
type WhoAmI struct{ Connection }

// Run asks the server.
func (c *WhoAmI) Run(ctx context.Context, console Console) error {
	var who object
	if err := c.manage(ctx, http.MethodGet, "whoami", "", nil, &who); err != nil {
		return err
	}
	return printObjects(console, "tenant name kind roles", who)
}
