// Package table does the statements that create, change and drop tables.
package table
