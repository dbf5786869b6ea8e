// Command mcpserver is the benchmarks' stdio MCP server. Its tool returns a text of the requested length.
package main

import (
	"context"
	"log"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type lookupInput struct {
	Topic  string `json:"topic"`
	Length int    `json:"length"`
}

func lookUpTopic(_ context.Context, _ *mcp.CallToolRequest, input lookupInput) (*mcp.CallToolResult, any, error) {
	const line = "The \"harbour\" café opens at nine, and the ferry leaves at ten.\n"
	text := "Result for " + input.Topic + "\n" + strings.Repeat(line, input.Length/len(line))
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil, nil
}

func main() {
	server := mcp.NewServer(&mcp.Implementation{Name: "almanac", Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "lookup", Description: "Looks up a topic."}, lookUpTopic)
	if err := server.Run(context.Background(), &mcp.StdioTransport{}); err != nil {
		log.Fatal(err)
	}
}
