package app

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"gryphon/internal/config"
	"gryphon/internal/keys"
	"gryphon/internal/provider"
)

// ConnectKey verifies key, stores it, and makes p the vault's provider. A rejected key changes nothing.
func ConnectKey(ctx context.Context, p provider.Provider, settings config.Settings, key string) error {
	if p.APIVendor == nil {
		return fmt.Errorf("the provider %s takes no API key", p.Name)
	}
	key, err := keys.CleanKey(key)
	if err != nil {
		return err
	}
	var changes [][2]string
	// The key is from the vendor's own page, so it must not go to a server that was connected earlier.
	if p.APIVendor.AllowsKeylessServer && settings.BaseURLs[p.Name] != "" {
		settings = p.ReplaceBaseURL(settings, "")
		changes = [][2]string{{"base_url." + p.Name, ""}, {"model." + p.Name, ""}}
	}
	if err := p.VerifyKey(ctx, settings, key); err != nil {
		return err
	}
	if err := setVaultSettings(settings.VaultPaths, changes...); err != nil {
		return err
	}
	if _, err := keys.Open(settings.Device).Set(p.Name, key); err != nil {
		return err
	}
	return setVaultSettings(settings.VaultPaths, [2]string{"provider", p.Name})
}

// ListServerModels returns the models of the server at address, with the suggested one first. It stores nothing.
func ListServerModels(ctx context.Context, p provider.Provider, settings config.Settings, address string) ([]string, error) {
	baseURL, err := parseServerAddress(p, address)
	if err != nil {
		return nil, err
	}
	return p.ListServerModels(ctx, settings, baseURL)
}

// ConnectServer makes the vault use modelName on the server at address. The server receives no key, unless settings
// already send it one.
func ConnectServer(p provider.Provider, settings config.Settings, address, modelName string) error {
	baseURL, err := parseServerAddress(p, address)
	if err != nil {
		return err
	}
	if err := config.Check("model."+p.Name, modelName); err != nil {
		return err
	}
	if !p.IsKeySentTo(settings, baseURL) {
		baseURL += config.KeylessSuffix
	}
	return setVaultSettings(settings.VaultPaths,
		[2]string{"base_url." + p.Name, baseURL}, [2]string{"model." + p.Name, modelName}, [2]string{"provider", p.Name})
}

// parseServerAddress returns the base URL for an address as typed, such as localhost:11434.
func parseServerAddress(p provider.Provider, address string) (string, error) {
	address = strings.Trim(address, " \t\r\n\"'\u00a0\u200b\ufeff")
	address, _, _ = strings.Cut(address, "#") // a copy of the setting may end in config.KeylessSuffix
	switch {
	case p.APIVendor == nil || !p.APIVendor.AllowsKeylessServer:
		return "", fmt.Errorf("the provider %s does not support local servers", p.Name)
	case address == "":
		return "", errors.New("the server's address is empty; enter one such as http://localhost:11434")
	case !strings.Contains(address, "://"):
		address = "http://" + address
	}
	if config.Check("base_url."+p.Name, address) != nil {
		return "", errors.New("the server's address must have the form http://localhost:11434, without a user name or password")
	}
	return address, nil
}

// setVaultSettings stores each pair of key and value as the settings screen does. An empty value is the default.
func setVaultSettings(vaultPaths config.VaultPaths, changes ...[2]string) error {
	for _, change := range changes {
		update := SettingUpdate{VaultPaths: vaultPaths, Key: change[0], Values: change[1:], Scope: ScopeSettingsScreen}
		if _, err := UpdateSetting(update); err != nil {
			return err
		}
	}
	return nil
}
