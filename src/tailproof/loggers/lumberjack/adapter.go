// The adapter for lumberjack. __init__.py builds it.
package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	_ "unsafe" // for go:linkname

	"gopkg.in/natefinch/lumberjack.v2"
)

// The unit of MaxSize. lumberjack's own tests set it to 1, to count in bytes.
//
//go:linkname megabyte gopkg.in/natefinch/lumberjack%2ev2.megabyte
var megabyte int

type object = map[string]interface{}

// The first argument, which comes from the manifest.
var setup struct {
	Hello    object
	Limits   struct{ MinBytes, MinKeep int }
	Variants []string
}

func chosen(variant string) bool {
	for _, each := range setup.Variants {
		if each == variant {
			return true
		}
	}
	return false
}

type request struct {
	ID     interface{}
	Op     string
	Thread int
	Dir    string
	Config struct{ MaxBytes, Keep int }
	Events []string
}

type adapter struct {
	logger *lumberjack.Logger
	errors int64 // returned by Write, which is how an io.Writer reports
}

func (a *adapter) answer(r request) (reply object) {
	defer func() {
		if cause := recover(); cause != nil {
			reply = object{"ok": false, "threw": fmt.Sprint(cause)}
		}
	}()
	switch r.Op {
	case "hello":
		setup.Hello["ok"] = true
		return setup.Hello
	case "open":
		if r.Config.MaxBytes < setup.Limits.MinBytes || r.Config.Keep < setup.Limits.MinKeep {
			return object{"ok": false, "refused": "invalid_config"}
		}
		*a = adapter{logger: &lumberjack.Logger{
			Filename:   filepath.Join(r.Dir, "app.log"),
			MaxSize:    r.Config.MaxBytes,
			MaxBackups: r.Config.Keep - 1,
			Compress:   chosen("gzip"),
		}}
	case "reopen":
		if err := a.logger.Rotate(); err != nil {
			atomic.AddInt64(&a.errors, 1)
		}
	case "emit":
		for _, event := range r.Events {
			if _, err := a.logger.Write([]byte(event + "\n")); err != nil {
				atomic.AddInt64(&a.errors, 1)
			}
		}
	case "flush":
	case "stats":
		return object{"ok": true, "stats": object{"errors": atomic.LoadInt64(&a.errors)}}
	case "close":
		if err := a.logger.Close(); err != nil {
			return object{"ok": false, "threw": err.Error()}
		}
	default:
		return object{"ok": false, "refused": "unsupported"}
	}
	return object{"ok": true}
}

func main() {
	if megabyte != 1024*1024 {
		fail("this lumberjack has no variable megabyte, so its cap cannot be set in bytes")
	}
	megabyte = 1
	if err := json.Unmarshal([]byte(os.Args[1]), &setup); err != nil {
		fail(err.Error())
	}
	requests, replies := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	var a adapter
	var replying sync.Mutex
	respond := func(r request) {
		reply := a.answer(r)
		reply["id"] = r.ID
		replying.Lock()
		defer replying.Unlock()
		if err := replies.Encode(reply); err != nil {
			fail(err.Error())
		}
	}
	threads := map[int]chan request{}
	for {
		var r request
		if err := requests.Decode(&r); err == io.EOF {
			return
		} else if err != nil {
			fail("a request is one JSON object a line: " + err.Error())
		}
		if r.Thread == 0 {
			respond(r)
			continue
		}
		if threads[r.Thread] == nil {
			threads[r.Thread] = startThread(respond)
		}
		threads[r.Thread] <- r
	}
}

func startThread(respond func(request)) chan request {
	requests := make(chan request, 1)
	go func() {
		runtime.LockOSThread() // the checker tells callers apart by the kernel's threads
		for r := range requests {
			respond(r)
		}
	}()
	return requests
}

func fail(message string) {
	fmt.Fprintln(os.Stderr, message)
	os.Exit(2)
}
