package remedy

import (
	"strings"

	"gryphon/internal/base/providerinfo"
)

// ConnectButton opens the screen that connects a provider.
var ConnectButton = Button{"Connect a model", OpenScreen, "setup"}

var (
	keyButton      = Button{"Enter a key for {title}", OpenSetting, "key.{1}"}
	modelButton    = Button{"Choose a model", RunCommand, "/model"}
	doctorButton   = Button{"Check the setup", RunCommand, "/doctor"}
	sandboxButton  = Button{"Open the sandbox setting", OpenSetting, "sandbox"}
	providerButton = Button{"Choose another provider", RunCommand, "/provider"}
	undoSizeButton = Button{"Change the undo limit", OpenSetting, "undo_max_size"}
)

// Advice about keys and API providers. Argument 1 is the provider's name.
var (
	ConnectProvider = defineAdvice(
		"none of the CLIs ("+strings.Join(providerinfo.CLINames, ", ")+"), and no API key. "+
			"Install one, for instance with 'npm install -g @anthropic-ai/claude-code', "+
			"or set ANTHROPIC_API_KEY, OPENAI_API_KEY or GEMINI_API_KEY.",
		"no AI model on this computer. Connect a model to start.", ConnectButton)
	// StoreKeyOrSetVariable also takes the name of the environment variable.
	StoreKeyOrSetVariable = defineAdvice("Store one with 'gryphon-broker keys set {1}', or set {2}.",
		"Enter one in Gryphon's settings.", keyButton)
	StoreKey   = defineAdvice("Store one with 'gryphon-broker keys set {1}'.", "Enter one in Gryphon's settings.", keyButton)
	ReplaceKey = defineAdvice("Store a working key with 'gryphon-broker keys set {1}'.",
		"Check that the key is complete and has not been revoked, or create a new one.", keyButton)
	StoreKeyAgain = defineAdvice("store it with 'gryphon-broker keys set {1}'", "enter it again in Gryphon's settings", keyButton)
	TestKey       = defineAdvice(" 'gryphon-broker models {1}' tries it for free.", "")
	SetWorkspace  = defineAdvice("run 'gryphon-broker config set anthropic_workspace ID'", "enter it in Gryphon's settings",
		Button{"Enter the workspace ID", OpenSetting, "anthropic_workspace"})
	SetVertexProject = defineAdvice("Run 'gryphon-broker config set vertex_project NAME' or 'gryphon-broker keys set {1}'.",
		"Enter either in Gryphon's settings.", Button{"Enter the project", OpenSetting, "vertex_project"}, keyButton)
	CheckModelAndURL = defineAdvice("List the models with 'gryphon-broker models {1}', and check the base URL.",
		"Choose another model, or check the server's address.",
		modelButton, Button{"Check the address", OpenSetting, "base_url.{1}"})
	StartServer = defineAdvice("Start that server, or correct the setting base_url.{1}.",
		"Start that server, or correct its address.", Button{"Check the address", OpenSetting, "base_url.{1}"})
	AllowKey = defineAdvice("To send it your key, remove #no-key from the setting base_url.{1}.",
		"To send it your key, remove #no-key from its address in Gryphon's settings.",
		Button{"Check the address", OpenSetting, "base_url.{1}"})
	ChooseListedModel = defineAdvice("list them with 'gryphon-broker models {1}', then choose one with --model",
		"choose one of them", modelButton)
	NameModel      = defineAdvice(", or name one with --model", "")
	SwitchProvider = defineAdvice("choose another provider (/provider, --cli or --api)", "choose another provider", providerButton)
)

// Advice about CLI providers. Argument 1 is the npm package.
var (
	// InstallOrLocateCLI also takes the provider's name.
	InstallOrLocateCLI = defineAdvice(
		"Install it with 'npm install -g {1}', or set its path with 'gryphon-broker config set path.{2} PATH'.",
		"Install it or enter its location, or connect another model.",
		ConnectButton, Button{"Enter its location", OpenSetting, "path.{2}"})
	InstallCLI = defineAdvice("Install it with 'npm install -g {1}'.", "Install it only if you want to use it.")
)

// Advice about chats, undo, the sandbox and the vault.
var (
	RaiseReplyTimeout = defineAdvice("raise the reply_timeout setting", "allow more time in Gryphon's settings",
		Button{"Change the timeout", OpenSetting, "reply_timeout"})
	RaiseUndoSize = defineAdvice("To keep more, raise undo_max_size.", "To keep more, raise the limit in Gryphon's settings.", undoSizeButton)
	NameUndoSize  = defineAdvice("(the setting undo_max_size)", "(its size limit is in Gryphon's settings)", undoSizeButton)
	UndoTurn      = defineAdvice("use /undo or 'gryphon-broker undo'", "undo the turn", Button{"Undo…", RunCommand, "/undo"})
	ListAllTurns  = defineAdvice("'gryphon-broker undo --list' shows the turns of all",
		"to undo a turn of another chat, open that chat", Button{"Search chats", OpenScreen, "history"})
	ListUndoableTurns = defineAdvice("'gryphon-broker undo --list' shows those that can be undone", "it may be too old to undo")
	FindTurnID        = defineAdvice("For an earlier turn's id, see 'gryphon-broker undo --list'.",
		"To undo an earlier turn, click Undo below its reply.")
	ListChats = defineAdvice("'gryphon-broker history list' shows this vault's", "it may have been deleted",
		Button{"Search chats", OpenScreen, "history"})

	FindSandboxFix = defineAdvice("'gryphon-broker doctor' names the fix.", "The setup check names the fix.", doctorButton)
	CheckSandbox   = defineAdvice("'gryphon-broker doctor' checks the sandbox.", "The setup check shows the cause.", doctorButton)
	RunDoctor      = defineAdvice("run 'gryphon-broker doctor'", "run the setup check", doctorButton)
	EnableSandbox  = defineAdvice("To confine commands: 'gryphon-broker config set sandbox auto'.",
		"To confine commands, turn it on in Gryphon's settings.", sandboxButton)

	ReviewMCPServers = defineAdvice("Review with /mcp, or with 'gryphon-broker mcp list'.", "Review it first.",
		Button{"Review MCP servers", RunCommand, "/mcp"})
	// TrustMCPServer takes the name of the server.
	TrustMCPServer = defineAdvice("review it with 'gryphon-broker mcp trust {1}'", "review it first",
		Button{"Review MCP servers", RunCommand, "/mcp"})
	// TrustDevice takes the quoted name of the device.
	TrustDevice = defineAdvice("On the computer, turn on “Allow protected actions”, or run 'gryphon-broker devices trust {1}'.",
		"On the computer, turn on “Allow protected actions” for {1} in Settings > Gryphon Guard > Phone.")
	AddCommandRule = defineAdvice("'gryphon-broker rules add'", "a protected command or path in Gryphon's settings")
	ListRules      = defineAdvice("'gryphon-broker rules' lists them", "the Rules page of Gryphon's settings lists them")
	AddDirectory   = defineAdvice("add it with --add-dir", "add it in Gryphon's settings",
		Button{"Add the folder", OpenSetting, "add_dirs"})
	// KeepPrivatePaths takes the quoted path of the vault.
	KeepPrivatePaths = defineAdvice("/private keep in a chat, or with: gryphon-broker rules keep --vault {1}",
		"/private keep in a chat of the vault {1}", Button{"Review private paths", OpenSetting, "private_paths"})
	// AdoptVaultData takes the vault key.
	AdoptVaultData = defineAdvice("To take them over: gryphon-broker vault adopt {1}", "You can take them over",
		Button{"Take them over…", AdoptVault, "{1}"})
	InstallPlugin = defineAdvice("run 'gryphon-broker install' in the vault", "install the plugin and the helper app of the same release")
)
