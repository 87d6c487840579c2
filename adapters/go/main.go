// The adapter for mirror.go. It speaks spec/protocol.md on stdin and stdout.
package main

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
)

type request struct {
	ID     int               `json:"id"`
	Op     string            `json:"op"`
	Dir    string            `json:"dir"`
	Config json.RawMessage   `json:"config"`
	Events []json.RawMessage `json:"events"` // raw, because a map would turn integers into floats
}

type reply map[string]any

type adapter struct {
	mirror *Mirror // kept after close, because stats and emit may still follow
}

func main() {
	// A Decoder, unlike a bufio.Scanner, has no limit on the length of a request.
	requests, replies := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	var a adapter
	for {
		var r request
		if err := requests.Decode(&r); err == io.EOF {
			return
		} else if err != nil {
			log.Fatalf("cannot read a request: %v", err)
		}
		answer := a.answer(r)
		answer["id"] = r.ID
		if err := replies.Encode(answer); err != nil {
			log.Fatalf("cannot write a reply: %v", err)
		}
	}
}

func (a *adapter) answer(r request) (answer reply) {
	defer func() {
		if cause := recover(); cause != nil {
			answer = reply{"ok": false, "threw": fmt.Sprint(cause)}
		}
	}()
	switch r.Op {
	case "hello":
		return reply{"ok": true, "name": "go-mirror", "profile": "mirror", "features": []string{"ledger"}}
	case "open":
		config := DefaultConfig // Unmarshal leaves absent keys as they are.
		err := json.Unmarshal(r.Config, &config)
		if err == nil {
			a.mirror, err = Open(r.Dir, config)
		}
		if err != nil {
			return reply{"ok": false, "refused": "invalid_config"}
		}
	case "emit":
		for _, event := range r.Events {
			if err := a.mirror.Emit(event); err != nil {
				return reply{"ok": false, "threw": err.Error()}
			}
		}
	case "flush":
		a.mirror.Flush()
	case "stats":
		return reply{"ok": true, "stats": a.mirror.Stats()}
	case "close":
		a.mirror.Close()
	default:
		return reply{"ok": false, "refused": "unsupported"}
	}
	return reply{"ok": true}
}
