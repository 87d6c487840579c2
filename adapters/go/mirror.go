// A writer for spec/mirror.md. Emit only plans: one goroutine does the writes and renames, in order.

package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
)

const (
	dropMarker     = `{"kind":"mirror-dropped","droppedEvents":%d,"droppedBytes":%d}` + "\n"
	rotationMarker = `{"kind":"mirror-rotated","rotatedBytes":%d,"rotations":%d,"droppedEvents":%d,"droppedBytes":%d}` + "\n"
)

type Config struct {
	MaxFileBytes   int `json:"maxFileBytes"`
	MaxQueuedBytes int `json:"maxQueuedBytes"`
}

var DefaultConfig = Config{MaxFileBytes: 64 << 20, MaxQueuedBytes: 16 << 20}

type Stats struct {
	DroppedEvents int `json:"droppedEvents"`
	DroppedBytes  int `json:"droppedBytes"`
	Rotations     int `json:"rotations"`
	LostEvents    int `json:"lostEvents"`
}

// A write is a line with whatever has to precede it.
type write struct {
	data   []byte
	events int  // 1, or 0 for the marker at Close
	rotate bool // it starts a fresh file
}

type Mirror struct {
	config               Config
	currentPath, oldPath string
	stopped              chan struct{} // closed when the writer goroutine has ended

	// Only the writer goroutine uses these.
	file                     *os.File
	currentEvents, oldEvents int

	mu      sync.Mutex // guards the rest, and is never held during a file call
	changed *sync.Cond
	queue   []write
	// Bytes ever accepted, and those of them that are written or given up. The difference is what is queued.
	accepted, settled int
	// The disk lags behind the queue, so markers are made from the state that it is going to have.
	size, plannedRotations int
	torn, unmarkedDrops    bool
	off, closed            bool
	stats                  Stats
}

// Open fails only for a bad config. If the disk fails, the mirror is off.
func Open(dir string, config Config) (*Mirror, error) {
	if config.MaxFileBytes < 1 || config.MaxQueuedBytes < 1 {
		return nil, errors.New("maxFileBytes and maxQueuedBytes must be positive")
	}
	m := &Mirror{
		config:      config,
		currentPath: filepath.Join(dir, "events.jsonl"),
		oldPath:     filepath.Join(dir, "events.1.jsonl"),
		stopped:     make(chan struct{}),
	}
	m.changed = sync.NewCond(&m.mu)
	m.off = m.openCurrent() != nil || m.measure() != nil
	go m.run()
	return m, nil
}

// Emit accepts or drops an encoded event without waiting for the disk. It fails only for malformed JSON.
func (m *Mirror) Emit(event json.RawMessage) error {
	// Not json.Marshal, which would escape <, > and & and so change the line's size.
	var line bytes.Buffer
	if err := json.Compact(&line, event); err != nil {
		return err
	}
	line.WriteByte('\n')

	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closed {
		return nil
	}
	if m.off {
		m.stats.LostEvents++
		return nil
	}
	prefix := m.owed()
	rotate := m.size+len(prefix)+line.Len() > m.config.MaxFileBytes
	if rotate {
		prefix = fmt.Appendf(nil, rotationMarker, m.size, m.plannedRotations+1, m.stats.DroppedEvents, m.stats.DroppedBytes)
	}
	if !m.accept(write{data: append(prefix, line.Bytes()...), events: 1, rotate: rotate}) {
		m.stats.DroppedEvents++
		m.stats.DroppedBytes += line.Len()
		m.stats.LostEvents++
		m.unmarkedDrops = true
	}
	return nil
}

// Flush waits for every line accepted so far.
func (m *Mirror) Flush() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for target := m.accepted; m.settled < target; {
		m.changed.Wait()
	}
}

// Close waits for the queue, marks the last drops if the marker fits, and closes the file.
func (m *Mirror) Close() {
	m.Flush()
	m.mu.Lock()
	if m.unmarkedDrops && !m.off && !m.closed {
		m.accept(write{data: m.owed()})
	}
	m.closed = true
	m.changed.Broadcast()
	m.mu.Unlock()
	<-m.stopped
}

func (m *Mirror) Stats() Stats {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.stats
}

// owed is what must precede the next line in the current file: the end of a fragment, and a drop marker.
func (m *Mirror) owed() (prefix []byte) {
	if m.torn {
		prefix = append(prefix, '\n')
	}
	if m.unmarkedDrops {
		prefix = fmt.Appendf(prefix, dropMarker, m.stats.DroppedEvents, m.stats.DroppedBytes)
	}
	return prefix
}

// accept queues w if it fits both its file and the bound. Otherwise it changes nothing.
func (m *Mirror) accept(w write) bool {
	size := m.size + len(w.data)
	if w.rotate {
		size = len(w.data)
	}
	if size > m.config.MaxFileBytes || m.accepted-m.settled+len(w.data) > m.config.MaxQueuedBytes {
		return false
	}
	if w.rotate {
		m.plannedRotations++
	}
	m.size, m.torn, m.unmarkedDrops = size, false, false
	m.accepted += len(w.data)
	m.queue = append(m.queue, w)
	m.changed.Broadcast()
	return true
}

// run is the writer goroutine. After a failure it gives up whatever is still queued.
func (m *Mirror) run() {
	m.mu.Lock()
	for len(m.queue) > 0 || !m.closed {
		if len(m.queue) == 0 {
			m.changed.Wait()
			continue
		}
		w := m.queue[0]
		m.queue[0] = write{} // so that the queue's array does not keep the data alive
		m.queue = m.queue[1:]
		if !m.off {
			m.mu.Unlock()
			err := m.store(w)
			m.mu.Lock()
			m.off = err != nil
		}
		if m.off {
			m.stats.LostEvents += w.events
		}
		m.settled += len(w.data)
		m.changed.Broadcast()
	}
	m.mu.Unlock()
	m.file.Close() // harmless if the file is nil
	close(m.stopped)
}

func (m *Mirror) store(w write) error {
	if w.rotate {
		if err := m.rotate(); err != nil {
			return err
		}
	}
	if _, err := m.file.Write(w.data); err != nil {
		return err
	}
	m.currentEvents += w.events
	return nil
}

func (m *Mirror) rotate() error {
	if err := os.Rename(m.currentPath, m.oldPath); err != nil {
		return err
	}
	m.mu.Lock()
	m.stats.Rotations++
	m.stats.LostEvents += m.oldEvents
	m.mu.Unlock()
	m.oldEvents, m.currentEvents = m.currentEvents, 0
	m.file.Close()
	return m.openCurrent()
}

func (m *Mirror) openCurrent() (err error) {
	m.file, err = os.OpenFile(m.currentPath, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o666)
	return err
}

// measure finds the size of what an earlier instance left, and whether it ends in a fragment.
func (m *Mirror) measure() error {
	info, err := m.file.Stat()
	if err != nil || info.Size() == 0 {
		return err
	}
	last := make([]byte, 1)
	_, err = m.file.ReadAt(last, info.Size()-1)
	m.size, m.torn = int(info.Size()), last[0] != '\n'
	return err
}
