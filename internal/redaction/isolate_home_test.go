package redaction

import "gryphon/internal/testenv"

func init() { testenv.IsolateHome() }
