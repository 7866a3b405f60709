const MONTHS = ['Jan', 'Feb', 'Mar', 'Apr', 'May', 'Jun', 'Jul', 'Aug', 'Sep', 'Oct', 'Nov', 'Dec'];

export interface TimeParts {
  /** `2006-01-02` */
  date: string;
  /** `15:04:05` */
  clock: string;
  milliseconds: string;
  /** `Z` or `+01:00` */
  zone: string;
}

export function timeParts(time: number, utc: boolean): TimeParts {
  const east = utc ? 0 : -new Date(time).getTimezoneOffset();
  const shifted = new Date(time + east * 60_000).toISOString();
  const offset = new Date(Math.abs(east) * 60_000).toISOString().slice(11, 16);
  const zone = east === 0 ? 'Z' : `${east > 0 ? '+' : '-'}${offset}`;
  return { date: shifted.slice(0, 10), clock: shifted.slice(11, 19), milliseconds: shifted.slice(20, 23), zone };
}

export function statusTime(time: number, utc: boolean): string {
  const { date, clock, zone } = timeParts(time, utc);
  const [year, month, day] = date.split('-');
  return `${utc ? date : `${day} ${MONTHS[Number(month) - 1]} ${year}`} ${clock}${zone}`;
}

export function isoTime(time: number): string {
  const { date, clock } = timeParts(time, true);
  return `${date}T${clock}Z`;
}

/** How Go prints a time. */
export function taskTime(time: number): string {
  const { date, clock } = timeParts(time, true);
  return `${date} ${clock} +0000 UTC`;
}
