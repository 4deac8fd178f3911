const RING = 'M8 2.5a5.5 5.5 0 1 0 0 11a5.5 5.5 0 0 0 0-11'
const CROSS = 'M4 4l8 8M12 4l-8 8'

/** Each state has a shape of its own, so that none is told by colour alone. */
const PATHS = {
  queued: 'M8 4.5a3.5 3.5 0 1 0 0 7a3.5 3.5 0 0 0 0-7',
  running: 'M8 3a5 5 0 1 1-5 5',
  waiting: 'M6 4v8M10 4v8',
  completed: 'M3.5 8.5l3 3l6-7',
  failed: CROSS,
  error: CROSS,
  cancelled: `${RING}M4.2 11.8l7.6-7.6`,
  interrupted: 'M8 3v6M8 12.5v.1',
  reused: 'M3 3v3.5h3.5M3.3 6.5a5 5 0 1 1 .4 4',
  close: CROSS,
  chevron: 'M6 4l4 4l-4 4',
  theme: 'M13.5 9.5A5.8 5.8 0 1 1 6.5 2.5a4.8 4.8 0 0 0 7 7z',
  logo: 'M2 3h6M4 8h10M7 13h5',
}

export function Icon({ name }: { name: keyof typeof PATHS }) {
  return (
    <svg class={`icon ${name}`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  )
}
