package fakemodel

import (
	"fmt"
	"regexp"

	"github.com/tidwall/gjson"
)

var (
	propertyKey  = regexp.MustCompile(`^[\w.-]{1,64}$`)
	functionName = regexp.MustCompile(`^[A-Za-z_][\w.:-]*$`)
)

func (anthropic) validateTools(x *exchange) string {
	return validateEachTool(x.body.Get("tools"), "tools.%d.custom.input_schema: %s", func(tool gjson.Result) string {
		schema := tool.Get("input_schema")
		for name := range schema.Get("properties").Map() {
			if !propertyKey.MatchString(name) {
				return "Property keys should match pattern " + propertyKey.String()
			}
		}
		return validateSchemaRoot(schema)
	})
}

func (openai) validateTools(x *exchange) string {
	return validateEachTool(x.body.Get("tools"), "Invalid schema in tools[%d].parameters: %s", func(tool gjson.Result) string {
		return validateOpenAISchema(tool.Get("parameters"))
	})
}

func validateOpenAISchema(schema gjson.Result) string {
	for _, property := range schema.Get("properties").Map() {
		if property.Get("type").Str == "array" && !property.Get("items").Exists() {
			return "array schema missing items"
		}
	}
	return validateSchemaRoot(schema)
}

func (google) validateTools(x *exchange) string {
	if x.body.Get("tools.0").Raw == `{"functionDeclarations":[]}` {
		return "tools[0].tool_type: required one_of 'tool_type' must have one initialized field"
	}
	return validateEachTool(
		x.body.Get("tools.0.functionDeclarations"),
		"GenerateContentRequest.tools[0].function_declarations[%d]: %s",
		func(tool gjson.Result) string {
			if !functionName.MatchString(tool.Get("name").Str) {
				return "Invalid function name"
			}
			return ""
		},
	)
}

func validateEachTool(tools gjson.Result, format string, fault func(tool gjson.Result) string) string {
	for index, tool := range tools.Array() {
		if reason := fault(tool); reason != "" {
			return fmt.Sprintf(format, index, reason)
		}
	}
	return ""
}

func validateSchemaRoot(schema gjson.Result) string {
	if schema.Exists() && (schema.Get("type").Str != "object" || schema.Get("[oneOf,allOf,anyOf]|#").Int() > 0) {
		return "the schema must be an object with no oneOf, allOf or anyOf at the top level"
	}
	return ""
}
